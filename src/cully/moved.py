"""Where the modules and names of 0.1.0 are now, so that what imports or starts them keeps working.

Every start of Cully loads this, so it imports nothing that the interpreter has not loaded already.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType

# Both tables leave out `cully.`.
MODULES = {
    "advisor.handoff": "handoff.prompt",
    "advisor.handoff_facts": "handoff.facts",
    "advisor.rescue": "handoff.rescue",
    "advisor.rescue_reply": "handoff.rescue_reply",
    "advisor.surroundings": "session.surroundings",
    "agents.claude.hooks": "agents.claude.decoder",
    "agents.codex.decoding": "agents.codex.decoder",
    "agents.codex.launching": "agents.codex.injection",
    "agents.codex.patches": "agents.patches",
    "agents.cursor.shared_file": "agents.shared_file",
    "agents.warden": "ask.watchdog",
    "evals.local": "history.recent",
    "improve.books": "improve.lifecycle",
    "insight.health": "describe.health",
    "insight.status": "describe.status",
    "insight.timeline": "describe.timeline",
    "replay.findings": "replay.git_remarks",
    "session.advice": "advisor.gathering",
    "session.background": "recorder.background",
    "session.bar_feed": "recorder.bar_feed",
    "session.clock": "recorder.clock",
    "session.demo": "demo",
    "session.demo.project": "demo.project",
    "session.demo.stand_in": "demo.stand_in",
    "session.display": "recorder.display",
    "session.git_watch": "recorder.git_watch",
    "session.import_events": "history.events",
    "session.import_index": "history.index",
    "session.import_rows": "history.rows",
    "session.import_sources": "history.sources",
    "session.importing": "history.importing",
    "session.intake": "recorder.intake",
    "session.launch": "run.launch",
    "session.ledger": "capture.ledger",
    "session.link": "recorder.link",
    "session.nudges": "recorder.nudges",
    "session.plan": "recorder.spec",
    "session.recorder": "recorder.main",
    "session.supervisor": "run.supervisor",
    "shell.arguments": "shell.roles.arguments",
    "shell.banners": "shell.judge.banners",
    "shell.checks": "shell.roles.checks",
    "shell.cues": "shell.judge.pattern_index",
    "shell.details": "shell.judge.details",
    "shell.evidence": "shell.judge.shares",
    "shell.filters": "shell.roles.filters",
    "shell.flow": "shell.judge.flow",
    "shell.grammar": "shell.parse.grammar",
    "shell.landmarks": "shell.judge.echoes",
    "shell.launchers": "shell.roles.launchers",
    "shell.output": "shell.judge.output",
    "shell.parsing": "shell.parse.parser",
    "shell.plan": "shell.roles.plan",
    "shell.planner": "shell.roles.planner",
    "shell.programs": "shell.roles.programs",
    "shell.reading": "shell.model",
    "shell.results": "shell.judge.decide",
    "shell.signs": "shell.judge.runner_lines",
    "shell.syntax": "shell.parse.syntax",
    "shell.tasks": "shell.roles.tasks",
    "shell.verdict": "shell.judge.rules",
    "shell.words": "shell.parse.words",
}

# By their module of 0.1.0: names that were renamed, or that went elsewhere than the module did.
NAMES = {
    "advisor.handoff_facts": {"sentence": "text:sentence"},
    "advisor.rescue_reply": {"Advice": "handoff.rescue_reply:Opinion"},
    "advisor.rules": {"Finding": "advisor.rules:Match"},
    "agents.codex.calls": {"remember": "bounded:remember"},
    "agents.headless": {
        "ask": "ask.question:ask",
        "choose_agent": "ask.question:choose_agent",
        "OUTPUT_LIMIT": "ask.call:OUTPUT_LIMIT",
    },
    "capture.places": {"Places": "capture.places:Locator", "Place": "capture.places:Location"},
    "cli.run": {"exit_as": "cli.hosting:exit_as"},
    "cli.status": {"show_status": "cli.status_report:show_status"},
    "cli.handoff": {"read_situation": "handoff.situation:read_situation"},
    "evals.improve": {"Loop": "evals.improve:Scratch"},
    "evals.suite": {"Check": "evals.suite:Expectation"},
    "fingerprint": {
        name: f"fingerprint.clock:{name}" for name in ("file_clock", "file_moment", "touched_since")
    },
    "insight.loops": {"loop_fact": "describe.loops:loop_fact", "loop_message": "describe.loops:loop_message"},
    "insight.risk": {
        "Risk": "describe.risk:Risk",
        "assess": "describe.risk:assess",
        "standing_failure": "describe.verdict:standing_failure",
        "FAMILY_NAMES": "describe.verdict:FAMILY_NAMES",
    },
    "insight.status": {
        "Row": "describe.status:StatusRow",
        "status_document": "describe.document:status_document",
    },
    "insight.steps": {"note_text": "describe.loops:note_text"},
    "install.harness": {"Finding": "install.harness:AuditResult"},
    "journal.format": {
        name: f"journal.lines:{name}"
        for name in ("HEADER", "VERSION", "VERSION_KEY", "parse_line", "parse_lines")
    },
    "replay.findings": {
        "Finding": "replay.git_remarks:Remark",
        "findings_of": "replay.git_remarks:remarks_of",
    },
    "replay.model": {"Comparison": "replay.model:GitComparison"},
    "session.git_watch": {"opening_facts": "recorder.looks:opening_facts"},
    "session.importing": {"Outcome": "history.importing:ImportResult"},
    "session.plan": {"Plan": "recorder.spec:SessionSpec"},
    "shell.arguments": {"Check": "shell.roles.arguments:CheckCall"},
    "shell.evidence": {"Evidence": "shell.judge.shares:OutputShare"},
    "shell.flow": {"Facts": "shell.judge.flow:Observed"},
    "shell.landmarks": {
        "Landmarks": "shell.judge.echoes:Echoes",
        "read_landmarks": "shell.judge.echoes:read_echoes",
    },
    "shell.plan": {"Plan": "shell.roles.plan:LinePlan", "Link": "shell.roles.plan:PlannedPipeline"},
    "shell.results": {"Outcome": "shell.judge.decide:LineResult"},
    "shell.signs": {
        "Sign": "shell.judge.runner_lines:RunnerLine",
        "find_signs": "shell.judge.runner_lines:find_runner_lines",
    },
    "shell.syntax": {"Loop": "shell.parse.syntax:LoopClause", "Command": "shell.parse.syntax:SimpleCommand"},
    "shell.verdict": {"Sight": "shell.judge.case:Visibility"},
}


def _load(name: str) -> "ModuleType":
    import importlib

    return importlib.import_module(f"cully.{name}")


def _offer_old_names(module: "ModuleType", names: dict[str, str]) -> None:
    def look_up(name: str) -> object:
        if name not in names:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        place, _, new_name = names[name].partition(":")
        return getattr(_load(place), new_name)

    vars(module)["__getattr__"] = look_up


class _Alias:
    """Loads an old path as the very module that took its place."""

    def __init__(self, old: str) -> None:
        self._old = old

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        sys.modules[module.__name__] = new = _load(MODULES[self._old])
        if self._old in NAMES:
            _offer_old_names(new, NAMES[self._old])

    def get_code(self, name: str) -> "CodeType":
        """For `python -m`, by which a running session starts its recorder."""
        source = f"import runpy; runpy.run_module('cully.{MODULES[self._old]}', run_name='__main__')"
        return compile(source, name, "exec")


class _Finder:
    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: object = None
    ) -> "ModuleSpec | None":
        old = name[6:] if name.startswith("cully.") else ""
        if old not in MODULES and old not in NAMES:
            return None
        from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

        if old in MODULES:
            return ModuleSpec(name, _Alias(old))  # type: ignore[arg-type]

        class WithOldNames(SourceFileLoader):
            def exec_module(self, module: "ModuleType") -> None:
                super().exec_module(module)
                _offer_old_names(module, NAMES[old])

        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = WithOldNames(name, spec.loader.path)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
