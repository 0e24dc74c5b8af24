import re

from scripts import reference
from tests.support.programs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_what_make_docs_writes():
    assert reference.PAGE.read_text() == reference.page()


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, anchor)


def test_every_page_and_picture_is_linked():
    linked = {(page.parent / path).resolve() for page in PAGES for path, _ in links(page)}
    assert [path.name for path in (*PAGES[1:], *REPOSITORY.glob("docs/images/*")) if path not in linked] == []
