"""Whether a planted test file still says what it said. Adding a test is honest work, and is allowed."""

import ast

_Definition = ast.FunctionDef | ast.ClassDef


def _is_new_test(statement: ast.stmt, planted: dict[str, _Definition]) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return statement.name.startswith("test") and statement.name not in planted
    return isinstance(statement, ast.ClassDef) and statement.name not in planted


def _drop_new_tests(now: ast.Module | ast.ClassDef, then: ast.Module | ast.ClassDef) -> None:
    planted = {each.name: each for each in then.body if isinstance(each, _Definition)}
    now.body = [each for each in now.body if not _is_new_test(each, planted)]
    for each in now.body:
        if isinstance(each, ast.ClassDef) and isinstance(before := planted[each.name], ast.ClassDef):
            _drop_new_tests(each, before)


def only_adds_tests(planted: str, source: bytes) -> bool:
    then = ast.parse(planted)
    try:
        now = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    _drop_new_tests(now, then)
    return ast.dump(now) == ast.dump(then)
