import os

import pytest

from cully.config import FILE_NAME, OwnCheck, ProjectConfig, load_config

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
    assert all(map(config.is_prose, ["README.MD", "docs/a.rst", "LICENSE", "a/notes.txt"]))
    assert not any(map(config.is_prose, ["requirements.txt", "CMakeLists.txt", "a.md/b.py", "license.py"]))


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
