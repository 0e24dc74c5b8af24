"""What each view says of a work tree, read in this process."""

import os
from unittest import mock

import cully
from cully.describe.receipt import receipt_document
from cully.describe.timeline import summary_text
from cully.handoff.prompt import write_handoff
from cully.handoff.rescue import evidence
from cully.handoff.situation import read_situation
from cully.session.current import current_session, open_session
from cully.session.receipt import receipt_for
from cully.tree.project import find_project


def as_user(sandbox):
    return mock.patch.dict(os.environ, sandbox.env, clear=True)


def verify(sandbox, cwd=None, commit=None):
    with as_user(sandbox):
        root = find_project(cwd or sandbox.project).root
        return receipt_document(receipt_for(sandbox.cully_home, root, commit=commit))


def status(sandbox, session=None):
    with as_user(sandbox):
        return cully.session_status(session, cwd=sandbox.project)


def agreed_verdict(sandbox, session=None):
    """Fails unless every view gives the same verdict and the same counts."""
    receipt, shown = verify(sandbox), status(sandbox, session)
    verdict = receipt["verdict"]
    with as_user(sandbox):
        replay = cully.session_replay(session, cwd=sandbox.project)["summary"]
        situation = read_situation(sandbox.project, session)
        file = current_session(sandbox.project, session).file
        timeline = summary_text(
            open_session(sandbox.cully_home, file, sandbox.project, with_git=False).health
        )
        handoff, rescue = write_handoff(situation), "\n".join(evidence(situation))
    assert (shown["verdict"], replay["verdict"]) == (verdict, verdict), (receipt, shown, replay)
    assert all(f"Verdict on the work tree: {verdict} " in text for text in (handoff, rescue))
    assert any(f"The work tree is now {verdict}:" in line for line in replay["unverified"])
    edits, checks = shown["edits"], shown["checks"]
    assert (replay["edits"], replay["checks"]) == (edits, checks)
    assert f" {edits:,} edit" in timeline
    assert f"checks {checks['passed']} passed / {checks['failed']} failed" in timeline
    assert not edits or replay["did"][0].startswith(f"{edits:,} edit")
    assert f"{edits:,} edit" in rescue
    return verdict
