import os

import pytest

from cully.agents import versions
from cully.agents.adapter import LaunchContext
from cully.install.wiring import locate
from tests.support.sandbox import eventually


@pytest.fixture
def context(tmp_path):
    """The agent is a shim, which stays the same while its version changes."""
    (tmp_path / "version").write_text("agent v1.2.3 (build 4.5.6)\n")
    (program := tmp_path / "agent").write_text(f"#!/bin/sh\ncat {tmp_path}/version\n")
    program.chmod(0o755)
    environment = {"PATH": os.environ["PATH"]}
    return LaunchContext(locate(tmp_path), "s", tmp_path, environment, tmp_path, executable=str(program))


def test_a_program_is_asked_once_and_again_when_it_is_replaced(context, tmp_path):
    assert versions.launching(context) == (1, 2, 3)
    (tmp_path / "version").write_text("2.0.0")
    assert versions.launching(context) == (1, 2, 3)
    os.utime(context.executable, (1, 1))
    assert versions.launching(context) == (2, 0, 0)


def test_an_old_answer_serves_this_launch_and_is_renewed_for_the_next(context, tmp_path):
    versions.launching(context)
    (tmp_path / "version").write_text("2.0.0")
    [record] = (tmp_path / "agent-versions").iterdir()
    os.utime(record, (1, 1))
    assert versions.launching(context) == (1, 2, 3)
    eventually(lambda: versions.launching(context) == (2, 0, 0))
    assert record.stat().st_mode & 0o777 == 0o600


def test_a_failure_is_no_version_and_is_not_kept(context, tmp_path):
    (tmp_path / "version").unlink()
    assert versions.launching(context) is None
    assert versions.launching(context._replace(executable=str(tmp_path / "missing"))) is None
    (tmp_path / "version").write_text("2.0.0")
    assert versions.launching(context) == (2, 0, 0)
