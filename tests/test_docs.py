import re

import click

from cully.cli.root import root
from scripts import reference
from tests.support.programs import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def command_lines(page):
    """The words after `cully`, wherever a page shows a command."""
    typed = re.findall(r"^(?:\$ )?cully ([^#\n]*)", "\n".join(BLOCK.findall(page.read_text())), re.MULTILINE)
    return [line.split() for line in (*typed, *re.findall(r"`cully ([^`]+)`", prose(page)))]


def unknown_words(words):
    command = root
    for word in words:
        flags = [flag for option in command.params for flag in (*option.opts, *option.secondary_opts)]
        if word == "--" or (command.name == "run" and not word.startswith("-")):
            return  # the rest is another program's
        if word.startswith("--") and word not in (*flags, "--help"):
            yield word
        elif isinstance(command, click.Group) and word.isalpha() and word.islower():
            command = command.get_command(click.Context(command), word)
            if command is None:
                yield word
                return


def test_the_reference_is_what_make_docs_writes():
    assert reference.PAGE.read_text() == reference.page()


def test_every_link_leads_to_one_place():
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchors(target).count(anchor) == 1, (page.name, anchor)


def test_every_page_and_picture_is_linked():
    linked = {(page.parent / path).resolve() for page in PAGES for path, _ in links(page)}
    assert [path.name for path in (*PAGES[1:], *REPOSITORY.glob("docs/images/*")) if path not in linked] == []


def test_every_command_and_flag_in_the_manual_exists():
    assert list(unknown_words(["memory", "list", "--gate"])) == ["--gate"]
    lines = [(page.name, words) for page in PAGES for words in command_lines(page)]
    assert len(lines) > 100
    assert [(name, word) for name, words in lines for word in unknown_words(words)] == []


def test_every_page_that_the_source_names_exists():
    named = {
        path
        for source in REPOSITORY.glob("src/**/*.py")
        for path in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text())
    }
    assert named
    assert [path for path in named if not (REPOSITORY / path).exists()] == []
