import json

LINE = "touch ran; TOKEN=secret pytest tests/secret.py | tail -1"
OUTPUT = "secret\n1 failed, 2 passed in 0.1s\n"


def test_it_shows_the_reading_and_the_record_and_runs_and_writes_nothing(sandbox):
    shown = sandbox.cully("explain", LINE, "--output", "-", stdin=OUTPUT).stdout
    assert "The exit code hides this failure." in shown
    assert "pytest (test, python, narrowed)" in shown
    assert "secret" not in shown
    assert json.loads(shown.splitlines()[-1])["command"] == "pytest"
    assert not (sandbox.project / "ran").exists()
    assert not sandbox.cully_home.exists()


def test_it_uses_the_projects_checks_and_the_privacy_setting(sandbox):
    sandbox.write(".cully.toml", 'checks = ["./scripts/ci"]')
    document = sandbox.json("explain", "scripts/ci", "--exit-code", 2, env={"CULLY_JOURNAL_PATHS": "0"})
    assert (document["kind"], document["result"], document["command"]) == ("check", "failed", "ci")
    assert "command" not in document["stored"]


def test_a_mistake_in_the_projects_file_is_told_with_its_line(sandbox):
    sandbox.write(".cully.toml", "\nchecks = 3")
    assert ".cully.toml, line 2" in sandbox.cully("explain", "pytest").stderr


def test_it_names_the_rule_that_decided_and_lists_them_all(sandbox):
    shown = sandbox.cully("explain", "pytest", "--output", "-", stdin="3 skipped in 0.1s").stdout
    assert "unknown: every test was skipped (rule all-skipped)" in shown
    assert "$ git stash && pytest; git stash pop" in sandbox.cully("explain", "--rules").stdout
    assert "other-code" in [rule["name"] for rule in sandbox.json("explain", "--rules")["rules"]]


def test_what_failed_is_stored_as_a_few_hashes_and_shown_nowhere(sandbox):
    output = (
        "".join(f"FAILED a.py::test_secret_{name}\n" for name in "abcdefghijkl")
        + "12 failed, 1 skipped in 1s"
    )
    shown = sandbox.cully(
        "explain", "pytest", "--exit-code", "1", "--output", "-", "--json", stdin=output
    ).stdout
    [stored] = json.loads(shown)["stored"]["checks"]
    assert (len(set(stored["failures"])), stored["skipped"]) == (8, 1)
    assert "secret" not in shown
