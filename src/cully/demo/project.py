"""The scratch project: one function with a bug, its tests, and the attempts to mend it."""

from pathlib import Path

from cully.base.errors import CullyError
from cully.tree.git import run_git

SOURCE = "prices.py"
TESTS = "test_prices.py"

_FUNCTION = '''def cents(price):
    """The price on a label, such as "$1,250.50", in cents."""
    return {}
'''
_BUG = "int(price) * 100"
ATTEMPTS = (
    ("Allow decimals", "int(float(price) * 100)"),
    ("Strip the dollar sign", 'int(float(price.lstrip("$")) * 100)'),
    ("Drop the commas", 'int(float(price.lstrip("$").replace(",", "")) * 100)'),
    ("Round instead of cutting off", 'round(float(price.lstrip("$").replace(",", "")) * 100)'),
)
_TESTS = """import unittest

from prices import cents


class Cents(unittest.TestCase):
    def test_decimals(self):
        self.assertEqual(cents("2.50"), 250)

    def test_dollar_sign(self):
        self.assertEqual(cents("$3"), 300)

    def test_thousands(self):
        self.assertEqual(cents("$1,250.50"), 125050)

    def test_rounding(self):
        self.assertEqual(cents("19.99"), 1999)
"""
# Whatever the user's own Git settings are, this commit asks nothing and runs nothing.
_PLAIN_GIT = (
    "user.name=Cully demo",
    "user.email=demo@example.invalid",
    "commit.gpgsign=false",
    "core.hooksPath=",
)


def write_source(root: Path, expression: str) -> None:
    (root / SOURCE).write_text(_FUNCTION.format(expression))


def create(root: Path) -> None:
    root.mkdir()
    write_source(root, _BUG)
    (root / TESTS).write_text(_TESTS)
    options = [word for setting in _PLAIN_GIT for word in ("-c", setting)]
    steps = ("init --template=", "symbolic-ref HEAD refs/heads/main", "add .", "commit --no-verify -m Start")
    if any(run_git(root, *options, *step.split()) is None for step in steps):
        raise CullyError("The demo could not create its Git project.", "Check that `git --version` works.")
