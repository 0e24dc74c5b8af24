"""An imported pass does not outlast an edit that was made through the shell."""

import pytest

from tests.history.test_import import Conversation


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("sed -i 's/1/2/' app.py", "unverified"),
        ("cd pkg && cat > new.py <<'E'\nx = 1\nE", "unverified"),
        ("python - <<'E'\nPath('app.py').write_text('')\nE", "unverified"),
        ("sed -n 1p app.py > /tmp/copy.py; cp app.py /tmp; echo x >> README.md; git add -A", "verified"),
    ],
)
def test_a_shell_edit_after_the_last_pass(sandbox, line, verdict):
    conversation = Conversation(sandbox)
    conversation.call("Edit", {"file_path": f"{sandbox.project}/app.py"})
    for command in ("pytest", line):
        conversation.call("Bash", {"command": command})
    conversation.save()
    sandbox.cully("import")
    assert f" {verdict} " in next(
        row for row in sandbox.cully("status").stdout.splitlines() if "Ended" in row
    )
