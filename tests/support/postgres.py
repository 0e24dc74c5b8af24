"""A private PostgreSQL server that listens only on a socket in its own folder."""

import glob
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.sandbox import eventually

PASSWORD = "dummy-password"


def _programs():
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        pytest.skip("needs PostgreSQL; .ci/run installs it")
    return Path(initdb).resolve().parent


class Postgres:
    def __enter__(self):
        self._psycopg = pytest.importorskip("psycopg")
        self._programs = _programs()
        self._folder = tempfile.mkdtemp(prefix="pg-", dir="/tmp")  # short, and open to another user
        self._identity = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        options = ["-D", "data", "-U", "cully", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C"]
        assert self._spawn("initdb", *options).wait() == 0
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        options = ["-D", "data", "-k", self._folder, "-c", "listen_addresses=", "-c", "fsync=off"]
        self._server = self._spawn("postgres", *options)
        eventually(self._answers, 60)

    def stop(self):
        self._server.send_signal(signal.SIGINT)  # a fast shutdown
        self._server.wait()

    @property
    def pid(self):
        return self._server.pid

    def url(self):
        return f"postgresql://cully:{PASSWORD}@/postgres?host={self._folder}"

    def emptied(self):
        """The URL, once everything that Cully made there is gone. A new database would be far slower."""
        self.run("DROP SCHEMA IF EXISTS cully CASCADE")
        return self.url()

    def run(self, statement):
        with self._psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _answers(self):
        assert self._server.poll() is None, "PostgreSQL did not start"
        try:
            return self.run("SELECT 1")
        except self._psycopg.OperationalError:
            return False

    def _spawn(self, program, *options):
        return subprocess.Popen(
            [self._programs / program, *options],
            cwd=self._folder,
            env={"LC_ALL": "C"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **self._identity,
        )
