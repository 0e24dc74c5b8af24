"""Most tests start with every module loaded, so they would not notice that the order mattered."""

import ast
import graphlib

from tests.support.programs import REPOSITORY

SOURCE = REPOSITORY / "src"


def imported_on_loading(path):
    for statement in ast.parse(path.read_bytes()).body:
        if isinstance(statement, ast.Import):
            yield from ((alias.name, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from ((f"{statement.module}.{alias.name}", statement.module) for alias in statement.names)


def test_no_module_needs_itself_in_order_to_load():
    paths = {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
        for path in SOURCE.rglob("*.py")
    }
    needs = {
        module: {name if name in paths else holder for name, holder in imported_on_loading(path)}
        for module, path in paths.items()
    }
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index("cully.base.errors") < order.index("cully.cli.boundary")
