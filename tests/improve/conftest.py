import pytest

from tests.improve import planted


@pytest.fixture
def home(sandbox):
    """A Cully directory whose guidance lacks a rule, with proposal 1 pending for it."""
    planted.delete_rule(sandbox.cully_home)
    planted.run(sandbox.cully_home, "guidance holds the rule [check-after-edits]")
    return sandbox.cully_home
