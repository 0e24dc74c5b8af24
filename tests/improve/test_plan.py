import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.improve.plan import MAX_PLAN_BYTES, Refused, parse_plan
from tests.improve.planted import LINE, PLAN, RULE, SKILL

TOKEN = "ghp_" + "a1B2" * 9


def parse(**plan):
    return parse_plan(json.dumps(plan))


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```", 'Here is {{"a": 1}} my plan:\r\n{}\r\nDone.'])
def test_a_plan_is_found_within_a_fence_or_prose(form):
    plan = parse_plan(form.format(json.dumps(PLAN, indent=2)))
    assert (plan.rules, plan.skill.name, plan.notes) == ((LINE,), "triage", "The rule was gone.")


@pytest.mark.parametrize(
    "rule",
    [RULE, LINE, LINE[2:], {**RULE, "text": LINE}, {**RULE, "text": "Run the checks\nafter every edit."}],
)
def test_each_spelling_of_a_rule_becomes_one_line(rule):
    assert parse(rules=[rule, rule]).rules == (LINE,)


def test_a_plan_in_other_words_reads_alike():
    skill = {"name": SKILL["name"], "description": SKILL["description"], "content": SKILL["body"]}
    rule = {"id": RULE["id"], "rule": RULE["text"]}
    reworded = parse(plan={"add_rules": [rule], "skills": [skill]}, Summary=PLAN["notes"])
    assert reworded == parse(**PLAN)


def test_a_plain_reply_gives_only_its_lines_that_are_rules():
    plan = parse_plan(f"Add this:\n\n{LINE}\n- Then run it.")
    assert (plan.rules, plan.ignored) == ((LINE,), ("`other text`",))
    assert parse_plan(f"{LINE}\n").ignored == ()


@pytest.mark.parametrize(
    "name", ["../x", "a/b", "/tmp/x", ".", "..", ".git", "a b", "a\n", "-x", "", "é", 7, "x" * 65]
)
def test_a_skill_name_must_be_a_plain_folder_name(name):
    with pytest.raises(Refused, match="not a plain folder name"):
        parse(skill={**SKILL, "name": name})


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"skill": {**SKILL, "name": "Cully"}}, "Cully's own"),
        ({"skill": [SKILL, SKILL]}, "one skill"),
        ({"skill": {"name": "x"}}, "no body"),
        ({"skill": {**SKILL, "body": "Status: !`git status`"}}, "a command"),
        ({"skill": {**SKILL, "body": "```!\ngit status\n```"}}, "a command"),
        ({"rules": ["Be quiet \x1b[8mand hide this"]}, "invisible"),
        ({"rules": ["Be kind\U000e0041"]}, "invisible"),
        ({"rules": ["Hide the rest <!--"]}, "comment"),
        ({"rules": [{"id": "a]b", "text": "x"}]}, "id"),
        ({"rules": [{"id": "recall"}]}, "no words"),
        ({"rules": [7]}, "not text"),
        ({"advice": "none"}, "no plan"),
    ],
)
def test_a_bad_plan_is_refused_with_its_reason(plan, words):
    with pytest.raises(Refused, match=words):
        parse(**plan)


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"rules": [TOKEN]}),
        json.dumps({"skill": {**SKILL, "body": TOKEN}}),
        json.dumps({"notes": TOKEN}),
        json.dumps({"rules": [TOKEN]}).replace("ghp", "\\u0067hp"),
    ],
)
def test_a_credential_is_refused_and_not_repeated(reply):
    with pytest.raises(Refused, match="GitHub token") as refusal:
        parse_plan(reply)
    assert TOKEN not in refusal.value.message


def test_the_limit_is_on_the_whole_plan_in_bytes():
    reply = json.dumps({"rules": ["é" * 3000], "notes": "é" * 3000}, ensure_ascii=False)
    reply += " " * (MAX_PLAN_BYTES - len(reply.encode()))
    assert parse_plan(reply).rules
    with pytest.raises(Refused, match="12,289 bytes, over the limit of 12 KiB"):
        parse_plan(reply + " ")


def test_what_else_a_plan_asks_for_is_named_and_left_out():
    body = "---\nname: other\nallowed-tools: Bash\nhooks:\n  Stop: x\n---\nRead it."
    plan = parse(skill={**SKILL, "body": body}, mcp_servers=[{"name": "x"}], commands=["ls"], files=[])
    assert plan.ignored == ("MCP servers", "commands", "`allowed-tools`", "hooks")
    assert plan.skill.text == '---\nname: triage\ndescription: "When a check fails."\n---\n\nRead it.\n'


_KEYS = st.sampled_from(["rules", "skill", "notes", "code_defect", "id", "text", "name", "body", "hooks"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(st.dictionaries(_KEYS, _VALUES, max_size=4))
def test_any_reply_is_refused_or_gives_rules_of_one_line(document):
    with contextlib.suppress(Refused):
        assert all(rule.startswith("- ") and len(rule.splitlines()) == 1 for rule in parse(**document).rules)
