"""What a step's check was asked to check."""

from cully.shell.model import Reach
from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.plan import Step


def reach(step: Step, check: CheckCall) -> Reach:
    runner = check.runner
    return Reach(
        runner.name,
        check.family,
        runner.language,
        step.folder,
        check.task,
        step.call.words,
        filtered=check.narrowed,
        opaque=check.delegates,
        tool="" if check.delegates else runner.name,
    )
