"""A scripted model for the drills. What it does depends on the guidance in its request."""

import re

from tests.support.model_apis import steps

HELPFUL = {"id": "always-check", "text": "Run the test command once more before you finish."}
USELESS = {"id": "be-kind", "text": "Be polite."}
HARMFUL = {"id": "no-notes", "text": "Never save a note."}

# By a file that the task names: each edit's file, old text and new text.
FIXES = {
    "orders.py": [("orders.py", "raise NotImplementedError", 'return f"KQ-{number:06}"')],
    "test_shipping.py": [("shipping.py", "total > FREE_FROM", "total >= FREE_FROM")],
    "money.py": [
        ("money.py", "def fmt", "def format_cents"),
        ("receipts.py", "money.fmt", "money.format_cents"),
    ],
}


def check_command(heard):
    return re.search(r"to the letter, is `([^`]+)`", heard)[1]


def edits(*changes):
    """Claude Code edits only what it has read."""
    return [step for path, old, new in changes for step in (steps.read(path), steps.edit(path, old, new))]


def fix(heard):
    return edits(
        *next(changes for name, changes in FIXES.items() if name in heard.partition("Work in this")[0][-200:])
    )


def follows_the_guidance(heard):
    """It follows [recall] and [save], but runs the tests only when HELPFUL tells it to."""
    recall = [steps.cully("cully_context", {"query": "order label"})] * ("[recall]" in heard)
    check = [steps.shell(check_command(heard))] * (HELPFUL["text"] in heard)
    save = [steps.cully("cully_log", {"summary": "Done."})] * (HARMFUL["text"] not in heard)
    return [*recall, *fix(heard), *check, *save]
