"""The scratch project: one function with a bug, its tests, and the attempts to mend it."""

import subprocess
from pathlib import Path

from cully.base.errors import CullyError

BRANCH = "labels"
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
TIDIED = 'round(float(price.replace("$", "").replace(",", "")) * 100)'
_OLD_TESTS = """import unittest

from prices import cents


class Cents(unittest.TestCase):
    def test_whole_dollars(self):
        self.assertEqual(cents("4"), 400)
"""
_NEW_TESTS = """
    def test_decimals(self):
        self.assertEqual(cents("2.50"), 250)

    def test_dollar_sign(self):
        self.assertEqual(cents("$3"), 300)

    def test_thousands(self):
        self.assertEqual(cents("$1,250.50"), 125050)

    def test_rounding(self):
        self.assertEqual(cents("19.99"), 1999)
"""


def write_source(root: Path, expression: str) -> None:
    (root / SOURCE).write_text(_FUNCTION.format(expression))


def add_tests(root: Path) -> None:
    (root / TESTS).write_text(_OLD_TESTS + _NEW_TESTS)


def create(root: Path) -> None:
    """On a new branch, with a folder beside it as its remote."""
    root.mkdir()
    write_source(root, _BUG)
    (root / TESTS).write_text(_OLD_TESTS)
    steps = (
        "init --template=",
        "init --template= --bare ../remote.git",
        "config user.name Demo",
        "config user.email demo@example.invalid",
        "config core.hooksPath .git/hooks",  # a Git before 2.32 reads the user's settings regardless
        "symbolic-ref HEAD refs/heads/main",
        "add .",
        "commit --no-gpg-sign -m Start",
        "remote add origin ../remote.git",
        "push origin main",
        f"checkout -b {BRANCH}",
    )
    try:
        for step in steps:
            subprocess.run(["git", *step.split()], cwd=root, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        message = "The demo could not create its Git project."
        raise CullyError(message, "Check that `git --version` works.") from None
