"""A pattern is compiled and tried only on the lines that hold its cue.

Searching a long output for each of the table's hundreds of patterns would hold a hook up for a second.
"""

import re
from functools import cache

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]])*\]|\{\d*,?\d*\}|.", re.DOTALL)


@cache
def cue_of(pattern: str) -> str:
    """The longest plain text that the first line of any match must hold."""
    runs, depth = [""], 0
    for token in _TOKEN.findall(pattern):
        depth += (token == "(") - (token == ")")
        if token == r"\n" and not depth:
            break
        if token[0] in "?*{" and not depth:
            runs[-1] = runs[-1][:-1]
        plain = token not in ".^$*+?|()" if len(token) == 1 else token[0] == "\\" and not token[1].isalnum()
        if plain and not depth:
            runs[-1] += token[-1]
        else:
            runs.append("")
    return max(runs, key=len)
