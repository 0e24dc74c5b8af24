import pytest

from cully.agents import registry
from cully.install.wiring import locate

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUse", "PostToolUse", "PostToolUse")


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("gap", ["\n", " ", ""], ids=["lines", "one line", "one word"])
def test_long_rules_arrive_whole_in_replies_that_are_not_cut(tmp_path, agent, gap):
    wiring, rules = locate(tmp_path), gap.join(f"règle-{number}-🙂" for number in range(1900))
    wiring.rules.write_text(rules)
    decoder = registry.decoder(agent, wiring)
    replies = [decoder.reply({"hook_event_name": event}, "NUDGE") for event in EVENTS]
    parts = [reply["hookSpecificOutput"]["additionalContext"] for reply in replies]
    assert all(len(part.encode()) < 10_000 and part.endswith("NUDGE") for part in parts)
    heard = "".join(part.removesuffix("NUDGE").partition("\n(These rules go on")[0] for part in parts)
    assert "".join(heard.split()) == "".join(rules.split())
    assert parts[-1] == "NUDGE"
