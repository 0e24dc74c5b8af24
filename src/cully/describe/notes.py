"""The notes for a reviewer in words. They may hold untrusted names."""

from cully.base.text import counted
from cully.describe.checks import some_names
from cully.describe.verdict import ci_text, standing_failure, weakening_text
from cully.verdict.change_notes import ChangeKind, ChangeNote
from cully.verdict.notes import ReviewNote, RunNote

_COUNTED: dict[ChangeKind, tuple[str, str]] = {
    "more-tests": ("more test", "in"),
    "fewer-tests": ("fewer test", "in"),
    "more-skips": ("test", "newly skipped, or allowed to fail, in"),
    "assertions-removed": ("assertion", "removed from tests that remain in"),
    "suppressions-added": ("suppression", "(such as noqa or ts-ignore) added in"),
}
_NAMED: dict[ChangeKind, str] = {
    "check-settings-changed": "The checks' own settings changed in %s.",
    "no-test-changed": "No test changed along with %s.",
    "new-without-test": "No changed test names anything in the new %s.",
    "not-compared": "The change is too large, or Git could not read it, so its tests were not compared.%s",
}


def _of_change(note: ChangeNote) -> str:
    if note.kind in _NAMED:
        return _NAMED[note.kind] % some_names(note.paths)
    noun, verb = _COUNTED[note.kind]
    return f"{counted(note.number, noun)} {verb} {some_names(note.paths)}."


def _of_runs(note: RunNote) -> str:
    if note.accepted:
        return f"Accepted as meant: {weakening_text(note.accepted)}."
    if note.paths:
        cure = "Remove what is no part of the project, or add it to .gitignore."
        return f"Git does not track {some_names(note.paths)}. {cure}"
    if note.check is None:
        return f"{ci_text(note.ci)}." if note.ci else ""
    name = note.check.command or "The check"
    match note.kind:
        case "fewer-tests":
            return f"{name} ran {counted(note.now, 'test')}, down from {note.before:,}."
        case "more-skips":
            return f"{name} skipped {counted(note.now, 'test')}, up from {note.before:,}."
        case "could-not-run":
            return f"{name} could not run. It is no required check."
        case "not-rerun":
            return f"{name} passed on earlier code, and has not passed in full on this."
        case "only-tests-edited":
            return f"Only test files changed between {name}'s last failure and its pass."
        case "failed-then-passed":
            return (
                f"{name} failed and then passed on the same files. It may be flaky, or need something else."
            )
    return f"In session {note.session}, {standing_failure(note.check)}. That was on other code."


def review_note_text(note: ReviewNote) -> str:
    return _of_change(note) if isinstance(note, ChangeNote) else _of_runs(note)
