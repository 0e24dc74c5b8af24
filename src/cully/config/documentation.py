"""Which files are only documentation, so that editing them needs no new check."""

import re
from collections.abc import Callable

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


def is_documentation(path: str) -> bool:
    """Prose at the root or in a documentation folder. Among tests, prompts or source, code may read it."""
    folder, _, name = path.rpartition("/")
    if folder and _DOCUMENTATION_FOLDERS.isdisjoint(folder.lower().split("/")):
        return False
    return bool(_PROSE.fullmatch(name)) and not re.search(_READ_BY_CODE, path)


def runs_documents(text: bytes) -> bool:
    """Whether a command, or a file of settings, has a runner take the examples in prose for tests."""
    return re.search(_RUNS_DOCUMENTS, text) is not None


def tests_read_documents(read: Callable[[str], bytes | None]) -> bool:
    return any(runs_documents(text) for name in _TEST_SETTINGS if (text := read(name)))
