"""The rule for when a passing check clears an earlier failure."""

from cully.journal.event import Check


def clears(passed: Check, failed: Check) -> bool:
    if passed.hash == failed.hash:
        return True
    if passed.family != failed.family:
        return False
    if passed.language and failed.language and passed.language != failed.language:
        return False
    covers_it = not passed.narrowed and passed.folder in (None, failed.folder)
    return covers_it or failed.narrowed or failed.unstarted
