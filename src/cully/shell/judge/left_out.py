"""Tests that a run left out although its words asked for all of them."""

import re

from cully.shell.judge.case import CheckCase
from cully.shell.model import DESELECTS, Reach, Recipes

FOCUSED = "a focused example"
_COUNTED = re.compile(r"\b[1-9]\d* (?:deselected|filtered out)")
_FOCUSED = re.compile(r"(?m)^Run options:\s+include \{:?focus\b(?!.*\n+All examples were filtered out)")


def left_out(case: CheckCase, asked: Reach, recipes: Recipes | None) -> list[str]:
    """Each reason, as a filter."""
    found = []
    if _is_unexplained(case, asked, recipes):
        closings = [case.seen.output.text[x.start : x.end] + case.rest_of(x) for x in case.found if x.closes]
        found += [count[0] for text in closings if (count := _COUNTED.search(text))][:1]
    if "Run options:" in case.text and _FOCUSED.search(case.text):
        found.append(FOCUSED)
    return found


def _is_unexplained(case: CheckCase, asked: Reach, recipes: Recipes | None) -> bool:
    """What a named check, a task or pytest's settings leave out is the project's own choice."""
    if case.check.declared or _may_filter(asked) or not _COUNTED.search(case.text):
        return False
    return not (recipes and "deselected" in case.text and recipes("pytest", DESELECTS, asked.folder))


def _may_filter(asked: Reach) -> bool:
    return asked.filtered or asked.opaque or any(map(_may_filter, asked.inside))
