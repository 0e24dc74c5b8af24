"""A Makefile's target or a justfile's recipe, as one line for a shell. Empty where that cannot be told."""

import re
from functools import lru_cache

UNKNOWN = "${UNKNOWN}"
"""It stands for a value that only running something would give."""
MAX_EXPANSIONS, MAX_LENGTH = 5, 8000

_MAKE_RULE = re.compile(
    r"(?m)^([^\s#:=][^#:=\n]*)::?(?![:=])([^#\n]*).*((?:\n(?:\t.*|#.*|(?=\n)|ifn?(?:eq|def).*\n\t))*)"
)
_MAKE_VARIABLE = re.compile(r"(?m)^(?:export +|override +)? *([\w.]+)[ \t]*(:{0,2}|[?+!])=[ \t]*([^#\n]*)")
_MAKE_REFERENCE = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\}|([@<^*?]))")
_JUST_RECIPE = re.compile(
    r"(?m)^((?:\[.*\]\n)*)@?([A-Za-z_][\w-]*)"
    r"((?: +(?:'[^'\n]*'|\"[^\"\n]*\"|[^\s:'\"])+)*) *:(?!=)([^#\n]*).*"
    r"((?:\n(?:[ \t]+.*|(?=\n)))*)"
)
_JUST_VARIABLE = re.compile(r"""(?m)^(?:export +)?([\w-]+) *:= *(["'])([^"'\n]*)\2 *$""")
_JUST_PARAMETER = re.compile(r"""[*+$]*([\w-]+)(?:=(?:(["'])(.*?)\2|(\S+)))?""")


def _commands(body: str) -> list[str]:
    """Each line has a shell of its own. One that starts with `-` may fail."""
    commands = []
    for line in body.splitlines():
        command = line.strip().lstrip("@+- ")
        if command and not command.startswith("#"):
            may_fail = "-" in line.strip().removesuffix(command)
            commands.append(f"({command} || true\n)" if may_fail else f"({command}\n)")
    return commands


def make_recipe(text: str, name: str) -> str:
    """A target's prerequisites, as calls of their own, and then its commands."""
    variables, rules = _read_makefile(text)
    if not name:
        targets = [names[0] for names, _, _ in rules if names and names[0][0] != "." and "%" not in names[0]]
        goal = variables.get(".DEFAULT_GOAL") or "".join(targets[:1])
        return f"make {goal}" if goal else ""
    own = [(needs.partition(";"), body) for names, needs, body in rules if name in names]
    if re.search(r"(?m)^\.(?:ONESHELL|IGNORE)\b", text) or sum(bool(body.strip()) for _, body in own) > 1:
        return ""
    if any("\nif" in body for _, body in own):  # its commands depend on a condition
        return ""
    variables = variables | {"@": name}
    needed = [word for (needs, _, _), _ in own for word in _expand(needs, variables).split() if word != "|"]
    if any("=" in word for word in needed):  # a variable for this target alone
        return ""
    body = "\n".join(f"{inline}\n{body}" for (_, _, inline), body in own)
    return " && ".join([*(f"make {each}" for each in needed), *_commands(_expand(body, variables))])


@lru_cache(4)
def _read_makefile(text: str) -> tuple[dict[str, str], list[tuple[list[str], str, str]]]:
    """Its variables, and each rule's targets, prerequisites and commands."""
    text = text.replace("\\\n", " ")
    variables = _make_variables(text)
    return variables, [(_expand(x[1], variables).split(), x[2], x[3]) for x in _MAKE_RULE.finditer(text)]


def _make_variables(text: str) -> dict[str, str]:
    variables = {"MAKE": "make", "CURDIR": ".", "CC": "cc", "CXX": "c++", "RM": "rm -f"}
    given = set()
    for name, operator, value in _MAKE_VARIABLE.findall(text):
        # A second value is usually the other branch of an `ifeq`.
        variables[name] = UNKNOWN if name in given or operator == "!" else value.strip()
        given.add(name)
    if re.search(r"(?m)^-?include ", text):
        variables[""] = UNKNOWN
    return variables


def _expand(text: str, variables: dict[str, str]) -> str:
    """A variable that nothing sets is empty, unless the empty name holds a value for all such."""

    def value(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2] or reference[3] or ""
        missing = variables.get("", "") if name.isidentifier() else UNKNOWN
        return variables.get(name, missing).replace(UNKNOWN, "\0{UNKNOWN}").replace("$$", "\0")

    text = text.replace("$$", "\0")
    for _ in range(MAX_EXPANSIONS):
        text = _MAKE_REFERENCE.sub(value, text)
        if len(text) > MAX_LENGTH:
            raise ValueError
    return text.replace("\0", "$")


def just_recipe(text: str, name: str) -> str:
    text = re.sub(r"\\\n[ \t]*", " ", text)
    recipes = list(_JUST_RECIPE.finditer(text))
    if not name:
        first = [each for each in recipes if re.search(r"\bdefault\b", each[1])] or recipes
        return f"just {first[0][2]}" if first else ""
    alias = re.search(rf"(?m)^alias +{re.escape(name)} *:= *([\w-]+)", text)
    found = [each for each in recipes if each[2] == (alias[1] if alias else name)]
    if len(found) != 1 or "working-directory" in found[0][1] or "\nset working-directory" in f"\n{text}":
        return ""
    _, _, parameters, needs, body = found[0].groups()
    values = {variable: value for variable, _, value in _JUST_VARIABLE.findall(text)}
    for parameter, _, default, computed in _JUST_PARAMETER.findall(parameters):
        values[parameter] = UNKNOWN if computed else default or "$@"
    body = re.sub(r"\{\{ *(.*?) *\}\}", lambda each: values.get(each[1], UNKNOWN), body)
    needed = [f"just {each.strip('()')}" for each in re.findall(r"\([^()]*\)|[\w:-]+", needs)]
    if not body.lstrip().startswith("#!"):
        return " && ".join([*needed, *_commands(body)])
    is_shell = re.match(r"\s*#!.*\b(?:ba|z|da)?sh\b", body)
    return " && ".join([*needed, f"({body}\n)"]) if is_shell else ""
