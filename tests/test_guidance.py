import pytest

from cully import guidance
from cully.guidance import ensure_guidance, planned_files, rule_ids, rules_text, skill_path, stock_text


@pytest.fixture
def home(tmp_path):
    ensure_guidance(tmp_path)
    return tmp_path


def add_skill(home, name, text):
    path = home / "skills" / name / "SKILL.md"
    path.parent.mkdir()
    path.write_text(text)
    return path


def upgrade(home, monkeypatch, newer):
    monkeypatch.setattr(guidance, "stock_text", lambda: newer)
    for path, content in planned_files(home).items():
        path.write_bytes(content)
    return skill_path(home).read_text()


def test_the_stock_guidance_has_its_rules_and_is_private(home):
    assert rule_ids(skill_path(home).read_text()) == {*guidance.REQUIRED_RULES, "visible-results"}
    assert skill_path(home).stat().st_mode & 0o777 == 0o600
    assert guidance.is_untouched(home)


@pytest.mark.parametrize("text", ["", "Mine alone.\n"])
def test_the_users_text_is_never_replaced(home, text):
    skill_path(home).write_text(text)
    assert not ensure_guidance(home)
    assert planned_files(home) == {}
    assert not guidance.is_untouched(home)
    assert rules_text(home) == text


def test_a_reworded_rule_stays_and_a_deleted_emptied_or_commented_one_goes():
    text = "* [Recall] Look.\n- [save]\n<!--\n- [check-after-edits] Test.\n-->\n- [x] done\n- [link](x) y"
    assert rule_ids(text) == {"recall"}


def test_an_untouched_text_is_upgraded_around_added_rules(home, monkeypatch):
    added = "\n- [mine] Use tabs.\n"
    skill_path(home).write_text(stock_text() + added)
    newer = stock_text() + "- [newer] Something new.\n"
    assert upgrade(home, monkeypatch, newer) == newer + added
    assert planned_files(home) == {}


def test_an_upgrade_does_not_bring_back_a_deleted_rule(home, monkeypatch):
    edited = "".join(line for line in stock_text().splitlines(True) if "[save]" not in line)
    skill_path(home).write_text(edited)
    assert upgrade(home, monkeypatch, stock_text() + "More.\n") == edited


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(home, encoding):
    clean = rules_text(home)
    skill_path(home).write_bytes(stock_text().replace("\n", "\r\n").encode(encoding))
    assert rules_text(home) == clean
    assert clean.startswith("# Working under Cully")


def test_text_between_two_horizontal_lines_is_not_front_matter(home):
    skill_path(home).write_text("---\nKeep this rule.\n---\nAnd this.")
    assert "Keep this rule." in rules_text(home)


def test_other_skills_are_listed_and_empty_ones_are_not(home):
    folded = add_skill(home, "deploy", "---\nname: deploy\ndescription: >-\n  Ship it\n  safely\n---\nSteps")
    bare = add_skill(home, "plain", "# Tidy imports\nSteps")
    add_skill(home, "blank", "\n")
    (home / "skills/hollow").mkdir()
    assert rules_text(home).endswith(
        f":\n- deploy: Ship it safely ({folded})\n- plain: Tidy imports ({bare})\n"
    )


def test_long_guidance_is_cut_and_says_where_the_rest_is(home):
    skill_path(home).write_text("word " * 100_000)
    for number in range(guidance.MAX_SKILLS + 3):
        add_skill(home, f"skill-{number}", "Text")
    text = rules_text(home)
    assert len(text) < guidance.MAX_RULES_CHARACTERS + 20_000
    assert f"The rest is in {skill_path(home)}" in text
    assert "- 3 more are in" in text
