"""Take the source out of a file that holds its own tests, as Rust's do."""

import re
from typing import NamedTuple

_RUST_TEXT = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\b[bc]?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\\n])'""", re.DOTALL
)
_ATTRIBUTE = r"#\[(?:[^\[\]]|\[[^\[\]]*\])*\]\s*"
_FOR_TESTS = re.compile(r"#\[(?:cfg\((?:test|all\((?:[^()]*,\s*)?test\b[^\]]*)\)|(?:\w+::)*(?:rs)?test\b)")
_TOKEN = re.compile(rf"(?:{_ATTRIBUTE})+|[{{}}\[\]();]")
_EXAMPLES = {
    ".rs": r"(?m)^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```",
    ".py": r"(?m)^[ \t]*>>> .*(?:\n.*\S.*)*",
    ".zig": r"(?ms)^test\b.*?^}",
    **dict.fromkeys((".js", ".ts", ".jsx", ".tsx"), r"(?s)import\.meta\.vitest.*"),
}


class Parted(NamedTuple):
    without: bytes | None
    """The earlier source, with the tests as they are now as far as they can be told from it."""
    source_changed: bool = True
    tests_changed: bool = False
    tests_lost: bool = False
    """Some changed tests go with the source, so a pass without it says nothing."""


def _rust_items(text: str) -> tuple[str, list[str], list[str]]:
    """The source, its outermost items that are only for tests, and those that lie inside the source's own."""
    code = _RUST_TEXT.sub(lambda found: " " * len(found[0]), text)
    source, outer, inner = "", list[str](), list[str]()
    depth = kept = 0
    opened: tuple[int, int] | None = None
    for token in _TOKEN.finditer(code):
        if token[0][0] == "#":
            if not opened and _FOR_TESTS.search(token[0]):
                comments = re.search(
                    r"(?m)(?:^[ \t]*///.*\n)*[ \t]*\Z", text[max(kept, token.start() - 2000) : token.start()]
                )
                opened = token.start() - len(comments[0] if comments else ""), depth
            continue
        depth += (token[0] in "{[(") - (token[0] in "}])")
        if opened and (depth < opened[1] or (depth == opened[1] and token[0] in "};")):
            end = token.end() + (code[token.end() : token.end() + 1] == ";")
            if opened[1]:
                inner.append(text[opened[0] : end])
            else:
                outer.append(text[opened[0] : end])
                source, kept = source + text[kept : opened[0]], end
            opened = None
    return source + text[kept:], outer, inner


def part(path: str, was: bytes | None, now: bytes | None, *, doctests: bool) -> Parted:
    """`doctests` says that examples in Python's source are run."""
    old, new = ((data or b"").decode(errors="surrogateescape") for data in (was, now))
    ending = path[path.rfind(".") :]
    examples = _EXAMPLES.get(ending) if doctests or ending != ".py" else None
    lost = bool(examples and set(re.findall(examples, new)) - set(re.findall(examples, old)))
    if ending != ".rs" or now is None:
        return Parted(was, True, lost, lost)
    (old_source, old_tests, old_inner), (source, tests, inner) = _rust_items(old), _rust_items(new)
    lost = lost or bool(set(inner) - set(old_inner)) or (was is None and bool(tests))
    if was is None or tests == old_tests:
        return Parted(was, True, lost, lost)
    without = "\n".join([old_source, *tests, ""]).encode(errors="surrogateescape")
    return Parted(without, old_source.split() != source.split(), True, lost)
