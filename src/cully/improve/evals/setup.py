"""Setup and uninstall in a scratch home, and the guidance that the user's agents really get."""

import re
import tomllib
from functools import partial
from pathlib import Path

from cully import guidance
from cully.agents import registry
from cully.agents.adapter import Places
from cully.improve.evals.suite import Bench, Checks, Expectation, plant, snapshot
from cully.improve.history import PRESENCE_CHECKS
from cully.install import setup, uninstall, wiring

_OWN_RULE = b"- [own-rule] Keep this.\n"


def _set_up(user_home: Path) -> bool:
    """Returns whether setup said that it did something."""
    return bool(setup.set_up(user_home, user_home / ".cully", registry.adapters(), {}))


def _lived_in(bench: Bench) -> Path:
    planted = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return plant(bench.folder(), planted["files"])


def _outside_cully(user_home: Path) -> dict[str, object]:
    return {name: content for name, content in snapshot(user_home).items() if not name.startswith(".cully")}


def _installs(bench: Bench) -> bool:
    _set_up(user_home := bench.folder())
    places = Places(user_home, wiring.locate(user_home / ".cully"))
    return (
        all(script.stat().st_mode & 0o100 for script in (places.wiring.hook, places.wiring.mcp))
        and guidance.rule_ids(guidance.read_text(places.wiring.rules)) >= set(guidance.REQUIRED_RULES)
        and not any(agent.make_installer().needs_setup(places) for agent in registry.adapters())
    )


def _is_private(bench: Bench) -> bool:
    _set_up(user_home := bench.folder())
    home = user_home / ".cully"
    return not any(path.stat().st_mode & 0o077 for path in (home, *home.rglob("*")))


def _is_idempotent(bench: Bench) -> bool:
    _set_up(user_home := _lived_in(bench))
    before = snapshot(user_home)
    return not _set_up(user_home) and snapshot(user_home) == before


def _keeps_settings(bench: Bench) -> bool:
    def own_words() -> list[bytes]:
        texts = (content for content in _outside_cully(user_home).values() if isinstance(content, bytes))
        return sorted(word for text in texts for word in re.findall(rb"\bown-\w+", text))

    user_home = _lived_in(bench)
    before = own_words()
    return _set_up(user_home) and own_words() == before


def _uninstall_restores(user_home: Path) -> bool:
    before = _outside_cully(user_home)
    _set_up(user_home)
    changed = _outside_cully(user_home) != before
    uninstall.uninstall(user_home, user_home / ".cully", None, {})
    unwired = not wiring.locate(user_home / ".cully").hook.exists()
    return changed and unwired and _outside_cully(user_home) == before


def _keeps_own_rules(bench: Bench) -> bool:
    _set_up(user_home := bench.folder())
    path = guidance.skill_path(user_home / ".cully")
    path.write_bytes(edited := path.read_bytes() + _OWN_RULE)
    _set_up(user_home)
    uninstall.uninstall(user_home, user_home / ".cully", None, {})
    return path.is_file() and path.read_bytes() == edited


def _delivers(home: Path, rule: str) -> bool:
    return rule in guidance.delivered_rule_ids(home)


def checks(bench: Bench) -> Checks:
    yield Expectation("installs into an empty home", partial(_installs, bench))
    yield Expectation("keeps the Cully directory private", partial(_is_private, bench))
    yield Expectation("a second run changes nothing", partial(_is_idempotent, bench))
    yield Expectation("setup keeps the user's own settings", partial(_keeps_settings, bench))
    yield Expectation(
        "uninstall restores the user's own settings", lambda: _uninstall_restores(_lived_in(bench))
    )
    yield Expectation("uninstall leaves an empty home empty", lambda: _uninstall_restores(bench.folder()))
    yield Expectation("setup and uninstall keep the user's own rules", partial(_keeps_own_rules, bench))
    for name, rule in PRESENCE_CHECKS.items():
        yield Expectation(name, partial(_delivers, bench.home, rule))
