import os

import pytest

from cully.config.project import FILE_NAME, OwnCheck, ProjectConfig, load_config, matcher

GOOD = """prose = ["docs/", "*.tex", "!prompts/**"]

[[checks]]
command = "./scripts/ci --fast"
family = "Lint"
"""


def load(folder, text, encoding="utf-8"):
    (folder / FILE_NAME).write_bytes(text.encode(encoding))
    return load_config(folder)


def test_without_a_file_documents_are_prose_and_text_that_tools_read_is_not(tmp_path):
    config = load_config(tmp_path)
    assert config == ProjectConfig()
    assert all(map(config.is_prose, ["README.MD", "docs/a.rst", "LICENSE", "web/docs/notes.txt"]))
    assert not any(map(config.is_prose, ["requirements.txt", "CMakeLists.txt", "a.md/b.py", "license.py"]))


@pytest.mark.parametrize(
    "path",
    ["tests/data/expected.md", "src/help.md", "tests/docs/a.md", "docs/fixtures/a.md", "system_prompt.md"],
)
def test_prose_among_tests_prompts_or_source_counts(tmp_path, path):
    assert not load_config(tmp_path).is_prose(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\naddopts = --doctest-glob=*.rst"),
        ("Makefile", "test:\n\tpython -m doctest README.rst"),
        ("conftest.py", "from sybil import Sybil"),
        (FILE_NAME, '[[checks]]\ncommand = "./ci"\npaths = ["*.rst"]'),
    ],
)
def test_documentation_counts_where_a_check_is_set_to_read_it(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert not load_config(tmp_path).is_prose("README.rst")


@pytest.mark.parametrize(
    ("name", "text", "prose"),
    [
        ("pytest.ini", "addopts = --doctest-glob=*.md", False),
        ("__init__.py", "", False),
        ("pytest.ini", "", True),
    ],
)
def test_so_does_a_packages_documentation_by_its_own_files(tmp_path, name, text, prose):
    (tmp_path / "api").mkdir()
    (tmp_path / "api" / name).write_text(text)
    assert [load_config(tmp_path).is_prose(path) for path in ("api/docs/a.md", "docs/a.md")] == [prose, True]


def test_a_check_may_have_a_name_a_folder_and_paths(tmp_path):
    text = '[[checks]]\ncommand = "pytest"\nname = "api"\nfolder = "./api/"\npaths = ["./api", "!*.png"]'
    assert load(tmp_path, text).checks == (OwnCheck(("pytest",), "test", "api", "api", ("/api", "!*.png")),)


@pytest.mark.parametrize("line", ['folder = "../x"', "folder = 1", "paths = []", 'paths = "a"', 'name = "A"'])
def test_a_mistake_in_those_names_its_line(tmp_path, line):
    text = f'[[checks]]\ncommand = "a"\nname = "a"\n[[checks]]\ncommand = "b"\n{line}'
    assert load(tmp_path, text).problem.startswith(".cully.toml, line 6: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_project_names_its_checks_and_prose(tmp_path, encoding):
    config = load(tmp_path, GOOD.replace("\n", "\r\n"), encoding)
    assert (config.checks, config.problem) == ((OwnCheck(("./scripts/ci", "--fast"), "lint"),), None)
    assert all(map(config.is_prose, ["docs/a/b.png", "paper/a.tex", "a.md"]))
    assert not any(map(config.is_prose, ["prompts/a.md", "docs.py"]))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\nchecks = [oops]\n", 2),
        ("# check\n\ncheck = []\n", 3),
        ('checks = [\n"a",\n"b | c",\n]', 3),
        (GOOD + '\n[[checks]]\ncommand = "b"\nfamily = "tests"\n', 9),
        (GOOD + '\n[[checks]]\nfamily = "test"\n', 7),
        ('\nprose = "*.md"', 2),
    ],
)
def test_a_mistake_names_its_line_and_leaves_the_defaults(tmp_path, text, line):
    config = load(tmp_path, text)
    assert config.problem.startswith(f".cully.toml, line {line}: ")
    assert config.checks == ()
    assert config.is_prose("a.md")


def test_a_pipe_or_a_huge_file_is_refused_at_once(tmp_path):
    assert "larger than" in load(tmp_path, "#" * 70_000).problem
    (tmp_path / FILE_NAME).unlink()
    os.mkfifo(tmp_path / FILE_NAME)
    assert "not a regular file" in load_config(tmp_path).problem


@pytest.mark.parametrize(
    "command",
    [
        "make\xa0audit",
        "make\u202faudit\u200b",
        "\ufeff make \u3000audit\n",
        "make \\\n  au\xaddit",
        "make\taudit",
    ],
)
def test_a_command_that_was_copied_from_a_page_reads_as_if_typed(tmp_path, command):
    text = f"require = ['Lint\u200b']\n[[checks]]\ncommand = '''{command}'''\nfamily = '\xa0lint '"
    assert load(tmp_path, text) == ProjectConfig((OwnCheck(("make", "audit"), "lint"),), require=("lint",))


def test_what_is_quoted_in_a_command_is_its_own_affair(tmp_path):
    config = load(tmp_path, """checks = ["CI=1 ./ci -k 'a #1 – “b”' x#y"]""")
    assert config.checks == (OwnCheck(("CI=1", "./ci", "-k", "a #1 – “b”", "x#y")),)


@pytest.mark.parametrize(
    ("pattern", "prose", "code"),
    [
        ("my\xa0docs/\u200b", "my docs/a.txt", "docs/a.txt"),
        ("! prompts/", "a.md", "prompts/a.md"),
        ("*.[tT]ex", "a/b.Tex", "a/b.hex"),
        ("v[0-9][!a].txt", "v1b.txt", "v1a.txt"),
        ("[z-a]/[id]/", "[z-a]/[id]/a.txt", "b/i/a.txt"),
        ("docs/", "docs/a.txt", "bin/docs"),
        ("Notes, old/", "Notes, old/a.txt", "old/a.txt"),
    ],
)
def test_patterns_read_as_in_gitignore(tmp_path, pattern, prose, code):
    config = load(tmp_path, f"prose = ['{pattern}']")
    assert (config.problem, config.is_prose(prose), config.is_prose(code)) == (None, True, False)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("checks = ['pytest –x']", "long dash"),
        ("checks = ['pytest -k “a b”']", "curly quotes"),
        ("checks = ['''make lint\nmake test''']", "one line"),
        (r"checks = ['scripts\ci']", "path with /"),
        ("checks = ['$ make test']", "prompt"),
        ("checks = ['`make test`']", "backquotes"),
        ("checks = ['make test  # all of it']", "comment"),
        ("checks = ['CI=1']", "names no command"),
        ("checks = ['\u200b']", "needs a command"),
        ("checks = ['make ci', {command = 'make  ci', family = 'lint'}]", "a test check already"),
        (r"prose = ['docs\*.txt']", "path with /"),
        (r'prose = ["docs\notes"]', "path with /"),
        ("prose = ['*.{tex,txt}']", "each pattern by itself"),
        ("prose = ['*.tex, *.txt']", "each pattern by itself"),
        ("prose = ['*.tex *.txt']", "each pattern by itself"),
        ("prose = ['docs/, site/']", "each pattern by itself"),
        ("prose = ['../docs']", "inside the project"),
        ("prose = ['!~/docs']", "inside the project"),
        ("prose\xa0= []", "at a no-break space"),
        ("prose = [“docs”]", "at a left double quotation mark"),
    ],
)
def test_a_value_that_could_never_match_is_a_mistake(tmp_path, setting, cause):
    problem = load(tmp_path, f"# Settings\n{setting}\n").problem
    assert problem.startswith(".cully.toml, line 2: ")
    assert cause in problem


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("a/", "a/x\n.txt", True),
        ("*.txt", "x\ny/z.txt", True),
        ("a/**/c", "a/x\ny/c", True),
        ("z.txt", "z.txt\n", False),
    ],
)
def test_a_line_break_in_a_name_is_a_character_like_any_other(pattern, path, matches):
    assert bool(matcher((pattern,))(path)) == matches
