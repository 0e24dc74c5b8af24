"""What a file is, going by its path in the project."""

import os
import re
import stat

# Compiled on first use, since most commands need none of these three.
_SOURCE = (
    r"(?i)\.(?:py[ix]?|ipynb|[cm]?[jt]s|[jt]sx|vue|svelte|astro|s?css|less|go|rs|[ch](?:pp|xx)?|cc|hh|mm?|[cf]s|vb"
    r"|java|kts?|scala|groovy|cljs?|rb|rake|erb|php|swift|dart|exs?|erl|hs|ml|lua|p[lm]|[rt]|jl|zig|nim"
    r"|(?:ba|z|fi)?sh|bats|ps1|sql|tf|proto|graphql|sol|cu|f90|feature)\Z"
)
_CONFIGURATION = (
    r"(?i)\.(?:jsonc?|json5|ya?ml|toml|ini|cfg|conf|properties|xml|plist|lock|sum|mod|txt|csv|env|example|pkl|kdl"
    r"|svg|png|ico|mdx|config\.[cm]?[jt]s)\Z|(?:^|/)(?:\.[^/]+"
    r"|\.(?:github|claude|vscode|devcontainer)/.*|CODEOWNERS|docs?/.*\.html)\Z"
)
_TEST = (
    r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata|e2e|[^/]+\.Tests?)/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+|[^/]*(?:[._-](?:test|spec)s?|[a-z0-9]Tests?)\.\w+)$"
)
# What tools leave behind, in projects that do not ignore it. Committing a cache does not make it code.
_CACHE_FILES = (".coverage", ".DS_Store", ".eslintcache", ".phpunit.result.cache", "coverage.xml")
_CACHE = re.compile(
    r"/(?:(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.nyc_output|htmlcov)/"
    rf"|(?:{'|'.join(map(re.escape, _CACHE_FILES))}|cully-replay-\w+\.html)$)"
)
CACHE_ENDINGS = (*_CACHE_FILES, ".html")
"""Each cache that is a single file ends with one of these."""
_LEFT_BEHIND = re.compile(
    r"(?:^|/)(?:node_modules|\.venv|\.tox|\.nox|[^/]+\.egg-info)/|^venv/|(?:\.log|\.sw[a-p]|~|(?:^|/)\.?#[^/]*)$"
)

LANGUAGES = {
    "python": "py pyi pyx",
    "javascript": "js jsx mjs cjs ts tsx mts cts vue svelte astro",
    "go": "go",
    "rust": "rs",
    "java": "java kt kts scala groovy",
    "dotnet": "cs fs vb",
    "c": "c h cc hh cpp hpp cxx hxx cu m mm",
    "swift": "swift",
    "ruby": "rb rake erb",
    "php": "php",
    "dart": "dart",
    "elixir": "ex exs",
    "zig": "zig",
    "perl": "pl pm t",
    "shell": "sh bash zsh bats",
}
"""The endings of each one's source. The names are those of the table of runners."""
_LANGUAGE_BY_ENDING = {ending: name for name, endings in LANGUAGES.items() for ending in endings.split()}


def language_of(path: str) -> str | None:
    _, dot, ending = path.rpartition(".")
    return _LANGUAGE_BY_ENDING.get(ending.lower()) if dot else None


def is_source(path: str) -> bool:
    """Code in a programming language, as against configuration, data and output."""
    return re.search(_SOURCE, path) is not None


def is_configuration(path: str) -> bool:
    """Settings, lock files, data and pictures. A file of a kind that Cully does not know is not."""
    return re.search(_CONFIGURATION, path) is not None


def is_test(path: str) -> bool:
    # It is asked of every file, and the pattern alone takes twenty times as long.
    likely = "est" in path or "spec" in path or "e2e" in path or "__snap" in path
    return likely and re.search(_TEST, path) is not None


def may_hold_tests(path: str) -> bool:
    """Rust and Zig keep tests among the source."""
    return is_test(path) or path.endswith((".rs", ".zig"))


def may_be_output(path: str) -> bool:
    """Whether a new file is rather what a check wrote than what somebody saved. A page may be either."""
    page = re.search(r"(?i)\.(?:x?html?|j2|jinja2?|hbs|ejs|tmpl|twig|liquid|mdx)\Z", path)
    return bool(re.search(r"(?i)report|coverage|result", path)) if page else not is_source(path)


def is_placeholder(path: str, details: os.stat_result) -> bool:
    """An agent's sandbox guards a name, such as `.bashrc`, with an empty file or a device in its place."""
    if details.st_size or path.endswith(("/.gitkeep", "/.keep")):
        return False
    return stat.S_ISCHR(details.st_mode) or "/." in f"/{path}"


def is_litter(path: str, *, tracked: bool) -> bool:
    """A folder's path ends with a slash. Packages, logs and editors' backups count only if committed."""
    left_behind = not tracked and _LEFT_BEHIND.search(path)
    is_test_data = left_behind and left_behind[0] == ".log" and is_test(path.rpartition("/")[0] + "/")
    return bool(_CACHE.search(f"/{path}") or (left_behind and not is_test_data))
