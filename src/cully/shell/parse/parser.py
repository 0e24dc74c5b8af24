"""Parse a command line, with tree-sitter.

It finds the commands, quotes and heredocs. It groups `a && b 2>&1 | c` as `(a && b) | c`, though,
so its lists and pipelines are flattened here and grouped again.
"""

import re
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from cully.shell.parse.syntax import (
    MARK,
    Branch,
    Group,
    LoopClause,
    Pipeline,
    Redirect,
    Script,
    SimpleCommand,
    Stage,
)

MAX_DEPTH = 24
MAX_PARSED, MAX_PIPES = 16 * 1024, 800
"""Bytes and `|` signs handed to the parser, which is not linear on errors or on long pipelines."""

_Token = Stage | str

_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|&", "&": "&", "!": "!"}
_JOINED = frozenset(("list", "pipeline", "negated_command", "redirected_statement"))
_SIMPLE = frozenset(("command", "declaration_command", "unset_command", "variable_assignments"))
_REDIRECTS = frozenset(("file_redirect", "heredoc_redirect", "herestring_redirect"))
_EXPANSIONS = frozenset(
    ("simple_expansion", "expansion", "command_substitution", "process_substitution", "arithmetic_expansion")
)
_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*['\"\\]?(\w{1,40})")
_LONG_QUOTE = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+\"""", re.DOTALL)


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(line: str) -> tuple[Script, bool]:
    """The line's tree, and whether all of the line was understood."""
    line = line.replace(MARK, "\ufffd").replace("\r\n", "\n")
    source = (_shorten(line) if len(line) > MAX_PARSED // 4 else line).encode(errors="replace")
    kept = b"|".join(source[:MAX_PARSED].split(b"|")[:MAX_PIPES])
    whole, source = len(kept) == len(source), kept
    for _ in range(4):
        builder = _Builder(source)
        root = Parser(_language()).parse(source).root_node
        script = builder.script(root.children, 0)
        if not builder.missed_breaks:
            break
        for place in sorted(builder.missed_breaks, reverse=True):
            source = source[:place] + b";" + source[place:]
    return script, whole and builder.understood and not builder.missed_breaks and not root.has_error


def _shorten(line: str) -> str:
    """Stand a digest in for each heredoc and long quotation: they are data, and nearly all of the size."""
    import hashlib

    def digest(text: str) -> str:
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()

    kept: list[str] = []
    body: list[str] = []
    closer = None
    for row in line.split("\n"):
        if closer is None:
            kept.append(row)
            opener = _HEREDOC.search(row) if "<<" in row else None
            closer = opener[1] if opener else None
        elif row.strip() == closer:
            text = "\n".join(body)
            kept += [digest(text), row]
            body, closer = [], None
        else:
            body.append(row)
    line = "\n".join(kept + body)
    if len(line) <= MAX_PARSED // 2:
        return line
    return _LONG_QUOTE.sub(lambda quote: quote[0] if len(quote[0]) < 2048 else f"'{digest(quote[0])}'", line)


class _Builder:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.understood = True
        self.missed_breaks: set[int] = set()
        """Where the grammar ran two lines together, as it does after a pipeline of three commands."""

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def source_of(self, node: Node) -> str:
        return self.text(node.start_byte, node.end_byte)

    def script(self, nodes: list[Node], depth: int) -> Script:
        if depth > MAX_DEPTH:
            self.understood = False
            return []
        tokens: list[_Token] = []
        waiting = nodes[::-1]
        while waiting:
            node = waiting.pop()
            kind = node.type
            if kind in _JOINED or kind in ("ERROR", "do_group"):
                waiting += node.children[::-1]
            elif kind in _REDIRECTS:
                if not tokens or isinstance(tokens[-1], str):
                    tokens.append(SimpleCommand([]))
                assert not isinstance(tokens[-1], str)
                waiting += self.redirect(node, tokens[-1])[::-1]
            elif kind in _OPERATORS:
                tokens.append(kind)
            elif node.is_named and (stage := self.stage(node, depth + 1)):
                tokens.append(stage)
        return _regroup(tokens)

    def stage(self, node: Node, depth: int) -> Stage | None:
        kind, children = node.type, node.children
        if kind in _SIMPLE:
            return self.command(node, depth)
        if kind == "variable_assignment":
            value = node.child_by_field_name("value")
            if value and value.type == "string" and value.named_child_count == 1:
                value = value.named_children[0]
            runs = value and value.type == "command_substitution"
            return SimpleCommand(
                [self.word(node)], captured=self.script(value.children, depth) if value and runs else None
            )
        if kind == "test_command":
            return SimpleCommand(["[", *self.source_of(node).strip("[]").replace('"', "").split()])
        if kind in ("subshell", "compound_statement"):
            if children and children[0].type == "((":
                return SimpleCommand(["[", self.source_of(node)])
            return Group(self.script(children, depth), subshell=kind == "subshell")
        if kind == "if_statement":
            return self.branch(children, depth)
        if kind in ("for_statement", "c_style_for_statement", "while_statement"):
            return self.loop(node, depth)
        if kind == "case_statement":
            arms = [child for arm in children if arm.type == "case_item" for child in arm.children]
            return LoopClause(self.script(arms, depth), self.source_of(node))
        return None

    def command(self, node: Node, depth: int) -> Stage:
        command = SimpleCommand([])
        end = node.start_byte
        for child in node.children:
            self.mind_the_gap(end, child.start_byte)
            end = child.end_byte
            if child.type in _REDIRECTS:
                self.redirect(child, command)
            elif child.type == "subshell":  # time (...)
                return Group(self.script(child.children, depth), subshell=True)
            else:
                command.words.append(self.word(child))
        return command

    def mind_the_gap(self, start: int, end: int) -> None:
        # A word that starts with a backslash can take the line break before it along.
        if b"\n" in self.source[start : end + 1].replace(b"\\\n", b""):
            self.missed_breaks.add(start)

    def redirect(self, node: Node, stage: Stage) -> list[Node]:
        """Add a redirection to `stage`. Returns the rest of the line, which a heredoc's node also holds."""
        children = node.children
        if node.type == "file_redirect":
            descriptor = self.source_of(children.pop(0)) if children[0].type == "file_descriptor" else ""
            for before, after in pairwise(children):
                self.mind_the_gap(before.end_byte, after.start_byte)
            target, *words = [self.word(child) for child in children[1:]] or [""]
            stage.redirects.append(Redirect(descriptor, children[0].type if children else "", target))
            if isinstance(stage, SimpleCommand):
                stage.words += words
            return []
        if isinstance(stage, SimpleCommand):
            if node.type == "herestring_redirect":
                stage.stdin = self.word(children[-1])
            else:
                stage.stdin = "".join(
                    self.source_of(part) for part in children if part.type == "heredoc_body"
                )
                stage.words += map(self.word, node.children_by_field_name("argument"))
        return children if node.type == "heredoc_redirect" else []

    def branch(self, children: list[Node], depth: int) -> Branch:
        kinds = [child.type for child in children]
        then = kinds.index("then") if "then" in kinds else len(kinds)
        rest = [child for child in children if child.type in ("elif_clause", "else_clause")]
        otherwise: Script = []
        if depth > MAX_DEPTH:
            self.understood = False
        elif rest and rest[0].type == "elif_clause":
            otherwise = [Pipeline([self.branch(rest[0].children + rest[1:], depth + 1)])]
        elif rest:
            otherwise = self.script(rest[0].children, depth)
        return Branch(self.script(children[:then], depth), self.script(children[then:], depth), otherwise)

    def loop(self, node: Node, depth: int) -> LoopClause:
        body = node.child_by_field_name("body")
        header = self.text(node.start_byte, body.start_byte) if body else ""
        if node.type == "while_statement":
            return LoopClause(self.script(node.children, depth), header)
        values = [self.source_of(value) for value in node.children_by_field_name("value")]
        return LoopClause(self.script([body] if body else [], depth), header, _rounds(values))

    def word(self, node: Node, depth: int = 0) -> str:
        kind, text = node.type, self.source_of(node)
        if kind in _EXPANSIONS or depth > MAX_DEPTH:
            return f"{MARK}{text}{MARK}"
        if kind == "``":  # the grammar joins the words on both sides of it
            self.understood = False
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return text[2:-1].replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")
        if kind == "string":
            return self.quoted(node)
        if kind in ("command_name", "concatenation", "variable_assignment"):
            return "".join(self.word(child, depth + 1) for child in node.children)
        return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text

    def quoted(self, node: Node) -> str:
        pieces, place = [], node.start_byte + 1
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                source = self.source_of(child)
                expansion = source.lstrip()  # the grammar counts the space before it in
                pieces += [
                    _unescape(self.text(place, child.start_byte)) + source[: -len(expansion)],
                    expansion,
                ]
                place = child.end_byte
        return MARK.join([*pieces, _unescape(self.text(place, node.end_byte - 1))])


def _unescape(text: str) -> str:
    return re.sub(r'\\(["\\$`])|\\\n', r"\1", text) if "\\" in text else text


def _rounds(values: list[str]) -> int | None:
    listed = " ".join(values)
    if span := re.fullmatch(r"\{(\d{1,6})\.\.(\d{1,6})\}|\$\(seq (?:(\d{1,6}) )?(\d{1,6})\)", listed):
        return abs(int(span[2] or span[4]) - int(span[1] or span[3] or 1)) + 1
    return None if not values or re.search(r"[$`*?{\[]", listed) else len(values)


def _regroup(tokens: list[_Token]) -> Script:
    script: Script = []
    joint, negated = ";", False
    for token in tokens:
        if not isinstance(token, str):
            if joint in ("|", "|&") and script:
                script[-1].stages.append(token)
            else:
                script.append(Pipeline([token], joint if script else ";", negated))
            joint, negated = ";", False
        elif token == "!":
            negated = not negated
        elif token == "&":
            _send_to_background(script)
        else:
            joint = token
            if token == "|&" and script:
                script[-1].stages[-1].redirects.append(Redirect("2", ">&", "1"))
    return script


def _send_to_background(script: Script) -> None:
    """`&` takes the whole of `a && b || c`."""
    if script:
        start = max(index for index, pipeline in enumerate(script) if pipeline.after == ";")
        if not script[start].background:
            script[start:] = [Pipeline([Group(script[start:], subshell=True)], background=True)]
