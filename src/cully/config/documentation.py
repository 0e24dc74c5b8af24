"""Which files are only documentation, so that editing them needs no new check."""

import functools
import re
from collections.abc import Callable
from itertools import accumulate, takewhile

_PROSE = re.compile(
    r"(?i:.*\.(?:md|markdown|mdown|rst|adoc|asciidoc)"
    r"|(?:readme|licen[cs]e(?:-(?:mit|apache))?|copying|notice|authors|contributors|contributing"
    r"|changelog|changes|notes|todo)\.txt)"
    r"|README|LICEN[CS]E(?:-(?:MIT|APACHE))?|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGELOG|TODO",
    re.DOTALL,
)
_DOCUMENTATION_FOLDERS = frozenset(("doc", "docs", "documentation", ".changeset", "changelog.d", ".github"))
_READ_BY_CODE = r"(?i)prompt|fixture|snapshot|(?:^|/)(?:src|lib|_*tests?_*|testdata|templates?|golden)/"

_TEST_SETTINGS = (
    *(
        "pyproject.toml",
        "pytest.ini",
        "pytest.toml",
        "setup.cfg",
        "tox.ini",
        "conftest.py",
        "docs/conftest.py",
    ),
    *("noxfile.py", "Makefile", "justfile", "Justfile", "package.json", "src/lib.rs", ".cully.toml"),
)
_RUNS_DOCUMENTS = (
    rb"doctest-glob|doctest[^\n]*\.(?:md|rst)\b|-[bM] doctest|[Ss]ybil|mktestdocs|phmdoctest|markdown-docs"
    rb"|codeblocks|pytest.examples|mdbook test|include_str!\([^)]*\.md"
)


@functools.lru_cache(64)
def may_hold_documents(folder: str) -> bool:
    return not folder or not _DOCUMENTATION_FOLDERS.isdisjoint(folder.lower().split("/"))


def is_documentation(path: str) -> bool:
    """Prose at the root or in a documentation folder. Among tests, prompts or source, code may read it."""
    folder, _, name = path.rpartition("/")
    if not may_hold_documents(folder):
        return False
    return bool(_PROSE.fullmatch(name)) and not re.search(_READ_BY_CODE, path)


def runs_documents(text: bytes) -> bool:
    """Whether a command, or a file of settings, has a runner take the examples in prose for tests."""
    return re.search(_RUNS_DOCUMENTS, text) is not None


class Readers:
    """Whether the project's code or tests may read a document all the same."""

    def __init__(self, read: Callable[[str], bytes | None] = lambda path: None) -> None:
        self._read = read
        self._in = functools.cache(self._reads_in)

    def _reads_in(self, folder: str) -> bool:
        """`folder` is empty, or ends with a slash. A Python package ships its documents as data."""
        if folder and self._read(f"{folder}__init__.py") is not None:
            return True
        return any(runs_documents(text) for name in _TEST_SETTINGS if (text := self._read(folder + name)))

    def may_read(self, path: str) -> bool:
        parts = path.split("/")[:-1]
        above = takewhile(lambda name: name.lower() not in _DOCUMENTATION_FOLDERS, parts)
        return any(map(self._in, accumulate((f"{name}/" for name in above), initial="")))
