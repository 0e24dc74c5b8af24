"""Which code a check ran on: what the rest of its line does to the files."""

import re
from collections.abc import Collection, Sequence

from cully.shell.parse.words import names, operands, options
from cully.shell.roles.plan import Step
from cully.shell.roles.programs import GIT_VALUED, subcommand

_READERS = names(
    "pwd date which type command test [ diff cmp du df ps pgrep lsof kill env printenv uname whoami id seq "
    "basename dirname realpath readlink od xxd sha256sum shasum md5sum mktemp mkdir read cully "
    "open xdg-open pbcopy xclip wl-copy say afplay notify-send sw_vers md5"
)
_GIT_READERS = names(
    "add commit push status diff log show fetch tag branch remote rev-parse rev-list ls-files ls-remote "
    "ls-tree describe blame grep config shortlog reflog merge-base cat-file check-ignore"
)
_SCRATCH = ("/tmp/", "/var/tmp/", "/var/folders/", "/dev/", "\0$TMPDIR", "\0${TMPDIR")
_MOVERS = names("rm rmdir cp mv touch tee")
_SWAPPERS = names("git gh glab jj hg cp mv patch")
"""Only these can put other code in place of the work tree's."""
_STASH, _UNSTASH = ("stash push", "stash save"), ("stash pop", "stash apply")
_OTHER_CHECKOUTS = re.compile(r"gh pr checkout|glab mr checkout|jj (?:edit|new) [^-]|hg (?:shelve|update \S)")


def _git(step: Step) -> tuple[str, list[str]]:
    """Git's subcommand, with that of `stash` or `worktree`, and the other operands."""
    if step.call.program != "git":
        return "", []
    verb, *rest = operands(step.call.arguments, GIT_VALUED | {"-m", "--message"}) or [""]
    if verb in ("stash", "worktree"):
        named = rest and (verb == "worktree" or "--" not in step.call.arguments or rest[0] == "push")
        return (f"{verb} {rest[0]}", rest[1:]) if named else (f"{verb} push", rest)
    return verb, rest


def _restores_files(step: Step) -> bool:
    """`git checkout -- a.py` and its like, which undo edits and bring in no other commit."""
    verb, rest = _git(step)
    arguments = step.call.arguments
    if verb == "restore":
        return options(arguments).isdisjoint(("--source", "-s"))
    if verb != "checkout" or not rest:
        return False
    if "--" in arguments:
        return set(operands(arguments[: arguments.index("--")], GIT_VALUED)) <= {"checkout", "HEAD"}
    return rest[0] in (".", "HEAD") or bool(re.search(r"\.(?!x$)[a-zA-Z]+$", rest[0]))


def _checks_out(step: Step) -> bool:
    call = step.call
    if call.program != "git":
        return bool(_OTHER_CHECKOUTS.match(" ".join((call.program, *call.arguments[:3]))))
    verb, rest = _git(step)
    if verb == "show":  # `git show main:a.py > a.py`
        return step.writes and any(word.endswith(":" + step.out.target) for word in rest)
    if verb not in ("checkout", "switch", "restore") or _restores_files(step):
        return False
    branches = not options(call.arguments).isdisjoint(("-b", "-B", "-c", "-C", "--create"))
    return not (branches and len(rest) <= (verb == "checkout"))


def mark_other_code(steps: Sequence[Step], start: str) -> None:
    """Mark the checks that ran on something other than the work tree. `start` is the line's first folder."""
    if _SWAPPERS.isdisjoint([step.call.program for step in steps]):
        return
    stashed, away, copied = 0, False, False
    copies: list[str] = []
    for step in steps:
        verb, rest = _git(step)
        stashed = max(stashed + (verb in _STASH) - (verb in _UNSTASH), 0)
        if _checks_out(step):
            away = not (away and "-" in step.call.arguments)
        if verb in ("worktree add", "clone", "archive"):
            copied = True
            copies += [word for word in rest if word.startswith(("/", "../", "~", "\0", ".w"))]
        if step.check:
            before, after = steps[: step.index], steps[step.index + 1 :]
            elsewhere = copied and (
                step.folder != start or any(copy in word for copy in copies for word in step.call.words)
            )
            fed = bool(before) and "-" in step.call.arguments and _git(before[-1])[0] == "show"
            step.other_code = bool(stashed) or away or elsewhere or fed or _is_undone(before, after)


def _is_undone(before: Sequence[Step], after: Sequence[Step]) -> bool:
    """The line goes on to put back what it, or an earlier call, had set aside: the check was a probe."""
    stashing = [verb for verb, _ in map(_git, after) if verb in (*_UNSTASH, *_STASH)]
    if stashing and stashing[0] in _UNSTASH:
        return True
    return any(_puts_back(step, before) for step in after)


def _puts_back(step: Step, before: Sequence[Step]) -> bool:
    call = step.call
    if call.program in ("cp", "mv"):
        files = operands(call.arguments)
        kept = [operands(each.call.arguments) for each in before if each.call.program in ("cp", "mv")]
        backup = len(files) == 2 and files[0].startswith(files[1] + ".")  # as `sed -i.bak` leaves it
        return files[::-1] in kept or (backup and any(map(_changes_files, before)))
    if _patches(step):
        return any(_patches(each) and _reverses(each) != _reverses(step) for each in before)
    discards = call.program == "git" and not options(call.arguments).isdisjoint(("--hard", "--abort"))
    return (discards or _restores_files(step)) and any(map(_changes_files, before))


def _patches(step: Step) -> bool:
    return step.call.program == "patch" or _git(step)[0] == "apply"


def _reverses(step: Step) -> bool:
    return any(word == "--reverse" or re.match("-[a-z]*R", word) for word in step.call.arguments)


def _changes_files(step: Step) -> bool:
    return not step.check and may_change_files(step)


def _is_scratch(path: str) -> bool:
    return path.removeprefix("/private").startswith(_SCRATCH) or path.endswith(".log")


def may_change_files(step: Step) -> bool:
    """For a command that is no check: anything but what is known to leave the project's files alone."""
    call = step.call
    if step.writes and not _is_scratch(step.out.target):
        return True
    if call.program in _MOVERS:
        return not all(map(_is_scratch, operands(call.arguments)[-1 if call.program == "cp" else 0 :]))
    if call.program == "git":
        return _git(step)[0] not in _GIT_READERS | {"stash list", "stash show", "stash drop", "worktree list"}
    if call.program == "jj":
        return not step.ships and subcommand(call) not in ("status", "log", "diff", "describe", "show")
    if call.program == "gh":
        return not {"checkout", "merge", "clone", "download", "sync"}.isdisjoint(call.arguments[:2])
    return step.role in ("other", "check") and call.program not in _READERS and not step.only_prints


def changes_around(check: Step, steps: Sequence[Step], checks: Collection[int]) -> tuple[bool, bool]:
    """Whether files may have changed before the check ended, and after. `steps` are all that may have run."""
    before = after = False
    for step in steps:
        if step.check.rewrites if step.check and step.index in checks else may_change_files(step):
            looped = step.rounds != 1 and check.rounds != 1
            before |= step.index <= check.index or looped
            after |= step.index > check.index or (step is not check and (looped or step.background))
    return before, after
