"""What a shell step is called in every view, and what its counts mean. The names are untrusted."""

from cully.journal.event import Check, Event


def in_folder(check: Check) -> str:
    return f"{check.command or check.family} in {check.path}" if check.path else check.command or check.family


def commands_of(step: Event) -> list[str]:
    """What matters in its line: its checks or its main command, and then its commit or push."""
    names = [step.command, *(check.command for check in step.checks)]
    if step.command and step.ships and not step.command.startswith("jj"):
        # Earlier releases named a line by its first command.
        names = [name for name in names if name != "git add"] + [f"git {step.ships}"]
    return list(dict.fromkeys(filter(None, names)))


def command_name(step: Event) -> str | None:
    """`pytest in api, git push`. Of several checks, the one that decided the result is named."""
    if not step.checks:
        return ", ".join(commands_of(step)) or None
    deciding = [check for check in step.checks if check.result == step.result] or step.checks
    main = next((check for check in deciding if check.command == step.command), deciding[0])
    shipping = f", git {step.ships}" if step.ships else ""
    return in_folder(main) + shipping if main.command else step.command


def tests_text(step: Event) -> str | None:
    """The runner's counts, with the reason if the step failed although no test did."""
    if not (tests := step.tests):
        return None
    counts = f"{tests.passed} passed, {tests.failed} failed"
    if step.result != "failed" or tests.failed:
        return counts
    failed = [check for check in step.checks if check.result == "failed"]
    if not failed:
        return f"{counts}, but another command of the line failed"
    if other := next((check for check in failed if not check.tests), None):
        return f"{counts}, but {in_folder(other)} failed"
    return f"{counts}, but it reported an error outside its tests"
