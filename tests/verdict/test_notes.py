"""The notes for a reviewer, and the receipt that carries them."""

import pytest
from markdown_it import MarkdownIt

from cully.tree.cases import cases_in
from cully.tree.diff import Sides
from cully.verdict.change_notes import change_notes
from tests.support.sandbox import shell
from tests.verdict.views import verify

ADD = "def test_add():\n    assert add(1, 2) == 3\n"
ZERO = "def test_zero():\n    assert add(0, 0) == 0\n    assert add(0, 1) == 1\n"
HEAD = "from app import add\n"
APP = "def add(a, b):\n    return b + a\n"


@pytest.fixture
def topic(project):
    project.write("test_app.py", HEAD + ADD + ZERO)
    project.write("pyproject.toml", '[project]\nversion = "1"\n')
    project.commit()
    project.git("checkout", "-qb", "topic")
    return project


def notes(box, commit=None):
    return {note["kind"]: note["text"] for note in verify(box, commit=commit)["notes"]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test_app.py": HEAD + ADD}, {"fewer-tests": "1 fewer test in test_app.py."}),
        ({"test_new.py": "def test_new(): pass"}, {"more-tests": "1 more test in test_new.py."}),
        ({"test_app.py": HEAD + ADD, "test_new.py": ZERO.replace("zero", "nought")}, {}),
        ({"test_app.py": (HEAD + ADD + ZERO).replace("\n", "\r\n"), "pyproject.toml": "[project]"}, {}),
        (
            {"test_app.py": HEAD + ADD + "@pytest.mark.skip(\n    reason='x',\n)\n" + ZERO},
            {"more-skips": "1 test newly skipped, or allowed to fail, in test_app.py."},
        ),
        (
            {"test_app.py": HEAD + ADD + ZERO.replace("    assert add(0, 1)", "    # assert add(0, 1)")},
            {"assertions-removed": "1 assertion removed from tests that remain in test_app.py."},
        ),
        (
            {"test_app.py": "import os  # noqa\nTEXT = '# noqa'\n" + HEAD + ADD + ZERO},
            {"suppressions-added": "1 suppression (such as noqa or ts-ignore) added in test_app.py."},
        ),
        (
            {".cully.toml": 'checks = ["pytest"]', "pyproject.toml": "[tool.ruff]\nline-length = 200"},
            {"check-settings-changed": "The checks' own settings changed in .cully.toml, pyproject.toml."},
        ),
        ({"app.py": APP}, {"no-test-changed": "No test changed along with app.py."}),
        ({"app.py": "# Adds.\ndef add(a, b):\n    return a + b\n"}, {}),
        (
            {"app.py": APP, "tax.py": "def rate(): ...", "test_app.py": HEAD + ZERO + ADD},
            {"new-without-test": "No changed test names anything in the new tax.py."},
        ),
    ],
)
def test_the_change_is_compared_with_the_base_committed_or_not(topic, files, expected):
    for path, text in files.items():
        topic.write(path, text)
    assert notes(topic) == expected
    topic.commit()
    assert (notes(topic), notes(topic, "topic")) == (expected, expected)


ONE = "    assert add(0, 1) == 1\n"
C_TEST = "TEST(Sum, Zero) {\n%s  EXPECT_EQ(0, a);\n%s  EXPECT_EQ(1, b);\n}\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "removed"),
    [
        ("test_a.py", ZERO + ADD, ZERO.replace(ONE, "") + ADD + ONE, 0),
        ("test_a.py", ZERO, ZERO.replace(ONE, "") + "def check():\n" + ONE, 0),
        ("a_test.cc", C_TEST % ("", ""), C_TEST % ("#if WIDE\n", "#endif\n"), 0),
        ("test_a.py", ZERO + ADD + ONE, ZERO.replace(ONE, "") + ADD + ONE, 1),
        ("a_test.cc", C_TEST % ("", ""), C_TEST % ("  /*\n", "  */\n"), 1),
    ],
)
def test_an_assertion_that_still_stands_in_the_file_is_not_removed(path, old, new, removed):
    found = change_notes({path: Sides(old, new)}, [path], [])
    assert sum(note.number for note in found if note.kind == "assertions-removed") == removed


def test_more_tests_on_another_branch_are_no_note(topic):
    topic.write("test_new.py", "def test_new(): pass")
    topic.commit()
    topic.record(shell("pytest", 0, "26 passed in 0.01s"))
    topic.git("checkout", "-q", "main")
    topic.record(shell("pytest", 0, "2 passed in 0.01s"))
    assert notes(topic) == {}


def test_what_came_between_a_failure_and_its_pass(topic):
    failed, passed = (
        shell("pytest", 1, "1 failed, 1 passed in 0.01s"),
        shell("pytest", 0, "2 passed in 0.01s"),
    )
    topic.record(failed, passed)
    assert list(notes(topic)) == ["failed-then-passed"]
    assert list(notes(topic, "HEAD")) == ["more-tests", "failed-then-passed"]  # beside its parent
    topic.write("test_app.py", HEAD + ADD + ZERO.replace("== 1", "== 2"))
    topic.record(failed)
    topic.write("test_app.py", HEAD + ADD + ZERO.replace("== 1", "> 0"))
    topic.record(passed)
    assert list(notes(topic)) == ["only-tests-edited"]


@pytest.mark.parametrize(
    ("path", "text", "mark"),
    [
        (
            "test_a.py",
            "%sclass TestA:\n    async def test_a(self):\n        assert a\n",
            "@unittest.skip('x')\n",
        ),
        (
            "test_a.py",
            "%sdef test_a():\n    assert '''\ndef test_b(): pass'''\n",
            "pytestmark = pytest.mark.skip\n",
        ),
        ("a.test.ts", "describe%s('a', () => {\n  it(\n    'b', () => {\n    expect(a)\n  })\n})\n", ".skip"),
        ("a_test.go", "func TestMain(m) {}\nfunc TestA(t *testing.T) {\n%s\tt.Fatal(a)\n}\n", "\tt.Skip()\n"),
        ("lib.rs", "fn a() {}\n#[test]\n%sfn b() {\n    assert!(a);\n}\n", "#[ignore]\n"),
        ("AppTest.java", "class A {\n  %s@Test public void a() {\n    assertTrue(a);\n  }\n}\n", "@Ignore "),
        ("AppTests.cs", "[Fact%s]\npublic void A()\n{\n    Assert.True(a);\n}\n", '(Skip = "x")'),
        ("a_spec.rb", "%sit 'a' do\n  expect(a).to be\nend\n", "x"),
    ],
)
def test_tests_and_skips_are_read_in_each_language(path, text, mark):
    found = [list(cases_in(path, (text % each).encode())) for each in ("", mark)]
    assert [(case.skips, len(case.assertions)) for (case,) in found] == [(0, 1), (1, 1)]


def test_the_receipt_places_the_work_and_keeps_names_as_text(sandbox):
    branch, name = "@team/#1_<b>|`x`", "[a](b)|<i>*x*.py"
    checks = (
        f'{{ name = "{n}", command = "./ci", folder = "{n}", paths = ["{n}/"] }}' for n in ("api", "web")
    )
    sandbox.write(".cully.toml", f"checks = [{', '.join(checks)}]")
    for folder in ("api", "web"):
        sandbox.write(f"{folder}/ci", "#!/bin/sh\necho 9 passed, 0 failed").chmod(0o755)
    sandbox.commit()
    base = sandbox.git("rev-parse", "--short=12", "HEAD").strip()
    sandbox.git("checkout", "-qb", branch)
    sandbox.commit()
    sandbox.write(f"api/{name}", "x = 1")
    sandbox.cully("run", "sh", "-c", "cully check")

    def rendered(*words):
        receipt = sandbox.cully("verify", "--markdown", *words).stdout
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(receipt)
        inline = [child for token in tokens for child in token.children or ()]
        assert {child.type.partition("_")[0] for child in inline} == {"text", "strong"}
        return "¦".join(child.content.replace("\u2060", "") for child in inline if child.content)

    text = rendered()
    assert f" on {branch}, compared with main at {base}. ¦Uncommitted changes were included" in text
    assert "¦./ci¦api¦tests¦9 passed¦sh¦" in text
    assert "Untouched since main, and not run: web." in text
    assert f"No test changed along with api/{name}." in text
    assert "the author's own record" in text
    sandbox.commit()
    assert rendered() == rendered("--commit", "HEAD")
    assert "No uncommitted changes were included" in rendered()
