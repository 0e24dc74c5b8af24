import contextlib
import itertools
import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import mcp
import pytest

from cully.journal import live
from cully.memory import postgres as postgres_database
from cully.memory.tools import Memory
from tests.memory.client import Client
from tests.support.postgres import PASSWORD, Postgres
from tests.support.programs import CULLY, REPOSITORY
from tests.support.sandbox import eventually

FILLER = "We talked about the weather and other matters of no consequence. " * 50


def test_the_official_client_saves_recalls_and_reads_a_note(sandbox, url):
    env = {**sandbox.env, "CULLY_AGENT": "codex"}

    async def converse():
        async with mcp.Client(
            mcp.StdioServerParameters(command=CULLY, args=["mcp"], cwd=sandbox.project, env=env)
        ) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["cully_log", "cully_context", "cully_get"]
            saved = await client.call_tool("cully_log", {"summary": "Fix login", "next_steps": ["a", "b"]})
            note = saved.structured_content["id"]
            assert saved.content[0].text == f"Saved note {note}."
            [recalled] = (await client.call_tool("cully_context", {})).structured_content["notes"]
            assert (recalled["id"], recalled["preview"]) == (note, "Fix login | Next steps: a b")
            return (await client.call_tool("cully_get", {"id": note})).structured_content

    whole = anyio.run(converse)
    assert (whole["summary"], whole["next_steps"]) == ("Fix login", "a\nb")
    assert (whole["project"], whole["branch"], whole["agent"]) == (str(sandbox.project), "main", "codex")


def test_a_client_that_gave_up_on_its_probe_may_go_on_with_the_older_handshake(sandbox):
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    with Client(sandbox.project, sandbox.env, probe={"_meta": envelope}) as server:
        assert "2026-07-28" in server.discovered["result"]["supportedVersions"]
        assert [server.log("Herons wade")] == server.recall()


def test_without_a_query_it_recalls_the_latest_on_this_branch(sandbox, serve):
    server = serve()
    assert server.call("cully_context")["content"][0]["text"] == "No notes yet."
    notes = [server.log(f"step {n}") for n in range(7)]
    sandbox.git("checkout", "-qb", "side")
    assert "Other branches" in server.data("cully_context")["hint"]
    aside = server.log("step aside")
    assert server.recall() == [aside]
    sandbox.git("symbolic-ref", "HEAD", "refs/heads/main")
    assert server.recall(" ") == notes[:-4:-1]
    assert server.recall(limit=50) == notes[:-6:-1]
    assert aside in server.recall("aside")


def test_a_recall_is_small_and_shows_the_passage_that_matched(serve):
    server = serve()
    for n in range(6):
        server.log(
            f"Chat {n}. {FILLER}", outcome=f"{FILLER} The kettle was descaled. {FILLER}", next_steps="Tea"
        )
    for limit in (1, 3, 5):
        reply = server.call("cully_context", query="When did I descale the kettle?", limit=limit)
        notes = reply["structuredContent"]["notes"]
        assert len(notes) == limit
        assert all(n["preview"].startswith("Chat") and "kettle was descaled" in n["preview"] for n in notes)
        assert max(len(json.dumps(notes, ensure_ascii=False)), len(reply["content"][0]["text"])) <= 1200
    assert "Next steps: Tea" in server.data("cully_context")["notes"][0]["preview"]
    nothing = server.call("cully_context", query="zebra")
    assert (nothing["content"][0]["text"], nothing["structuredContent"]) == ("No notes match.", {"notes": []})


def test_a_bad_note_is_refused_with_the_reason_and_is_kept_nowhere(sandbox, serve):
    server = serve()
    token = "ghp" + "_" + "a1B2" * 9
    for reason, arguments in {
        "decisions holds what looks like a GitHub token": {"summary": "x", "decisions": f"use {token}"},
        "summary has 8,001 characters; the limit is 8,000": {"summary": "x" * 8001},
        "summary is required": {"summary": " \n"},
        "outcome must be text": {"summary": "x", "outcome": 3},
        "details is not a field": {"summary": "x", "details": token},
        "no note with the id abcdef": {"summary": "x", "supersedes": "abcdef"},
    }.items():
        refusal = server.refusal("cully_log", **arguments)
        assert refusal.startswith("Not saved: ")
        assert reason in refusal
        assert token not in refusal
    assert "limit must be a number" in server.refusal("cully_context", limit="many")
    assert "Unknown tool" in server.request("tools/call", {"name": "other"})["error"]["message"]
    assert "error" in server.request("tools/call", {"name": "cully_log", "arguments": token})
    assert server.recall() == []
    assert server.log("x" * 8000, outcome="The token bug is fixed in " + "3f786850" * 5)
    assert server.process.communicate(timeout=60) == (b"", b"")
    assert server.process.returncode == 0


def test_no_saved_note_is_lost_when_servers_are_killed_mid_write(sandbox, serve, store):
    servers = [serve() for _ in range(3)]
    saved = []

    def write(server):
        with contextlib.suppress(BrokenPipeError):
            for n in itertools.count():
                saved.append(server.log(f"note {n} {FILLER}"))

    with ThreadPoolExecutor(len(servers)) as pool:
        writers = [pool.submit(write, server) for server in servers]
        try:
            for round_, server in enumerate(servers, 1):
                eventually(lambda: len(saved) >= 25 * round_, 120)  # noqa: B023
                server.process.kill()
        finally:
            for server in servers:
                server.process.kill()
    assert [writer.result() for writer in writers] == [None] * 3
    kept = {note.id for note in store.every_note()}
    assert kept >= set(saved)
    assert {note.id for note in store.search(str(sandbox.project), "weather", 10_000).notes} == kept


def test_the_session_says_where_the_agent_works_whatever_the_servers_folder(sandbox, start_server):
    sandbox.commit()
    sandbox.git("worktree", "add", "-qb", "side", "../side")
    claim = live.claim(sandbox.cully_home, "abc123", "claude", sandbox.project, sandbox.cully_home / "j")
    server = start_server(cwd=sandbox.home, CULLY_SESSION="abc123")
    first = server.data("cully_get", id=server.log("one"))
    live.note_worktree(sandbox.cully_home, "abc123", sandbox.folder / "side")
    second = server.data("cully_get", id=server.log("two"))
    os.close(claim)
    assert (first["project"], first["agent"], first["session"]) == (str(sandbox.project), "claude", "abc123")
    assert (first["branch"], second["branch"], second["project"]) == ("main", "side", str(sandbox.project))


def test_an_agent_without_an_adapter_has_its_recalls_and_saves_in_status(sandbox):
    agent = f"""
import os, sys
sys.path.insert(0, {str(REPOSITORY)!r})
from tests.memory.client import Client
with Client("/", os.environ) as server:
    server.data("cully_get", id=server.log("one"))
    server.recall("one")
    server.refusal("cully_log", summary="")
"""
    sandbox.cully("run", sys.executable, "-c", agent)
    assert sandbox.json("status")["memory"] == {"recalls": 2, "saves": 1}
    assert "1 memory save" in sandbox.cully("timeline").stdout
    assert [note["summary"] for note in sandbox.json("memory", "list")["notes"]] == ["one"]


def test_while_the_database_is_down_tools_say_so_and_then_recover(start_server):
    with Postgres() as postgres:
        server = start_server(CULLY_MEMORY_URL=postgres.url())
        note = server.log("before the outage")
        postgres.stop()
        for refusal in (server.refusal("cully_context"), server.refusal("cully_log", summary="during")):
            assert "The memory database is unavailable" in refusal
            assert "Carry on without memory" in refusal
            assert PASSWORD not in refusal
        postgres.start()
        assert server.recall() == [note]
        postgres.stop()
        postgres.start()
        assert server.recall() == [note]


def test_a_frozen_database_cannot_hold_the_agent(sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.project)
    with Postgres() as postgres, contextlib.closing(Memory(sandbox.cully_home)) as memory:
        monkeypatch.setenv("CULLY_MEMORY_URL", postgres.url() + "&application_name=frozen")
        assert memory.call("cully_log", {"summary": "before"}).data
        [(backend,)] = postgres.run("SELECT pid FROM pg_stat_activity WHERE application_name = 'frozen'")
        replies = []
        call = threading.Thread(target=lambda: replies.append(memory.call("cully_context", {})))
        try:
            for pid in (backend, postgres.pid):
                os.kill(pid, signal.SIGSTOP)
            call.start()
            call.join(6 * postgres_database.REPLY_SECONDS)
            assert "unavailable" in replies[0].text
        finally:
            for pid in (backend, postgres.pid):
                os.kill(pid, signal.SIGCONT)
            call.join()


@pytest.mark.cold
def test_calls_in_progress_are_answered_when_the_input_ends(sandbox):
    with Client(sandbox.project, sandbox.env) as client:
        for number in range(10, 15):
            call = {"name": "cully_log", "arguments": {"summary": f"Note {number}"}}
            client.send({"id": number, "method": "tools/call", "params": call})
        output, errors = client.process.communicate(timeout=60)
    saved = {json.loads(line)["result"]["structuredContent"]["id"] for line in output.splitlines()}
    assert (len(saved), errors, client.process.returncode) == (5, b"", 0)
    assert saved == {note["id"] for note in sandbox.json("memory", "list")["notes"]}


@pytest.mark.cold
def test_a_client_that_goes_away_mid_call_ends_the_server_quietly(sandbox):
    with Client(sandbox.project, sandbox.env) as client:
        client.process.stdout.close()
        for number in range(10, 15):
            client.send({"id": number, "method": "tools/call", "params": {"name": "cully_context"}})
        client.process.stdin.close()
        assert (client.process.stderr.read(), client.process.wait(60)) == (b"", 0)


def test_the_files_database_is_used_whichever_one_a_project_names(sandbox, postgres):
    sandbox.cully("setup", "--agent", "cursor")
    sandbox.configure(f"memory_url = '{postgres.emptied()}'")
    theirs = {"CULLY_MEMORY_URL": "off", "PGSERVICE": "the-projects"}
    with Client(sandbox.project, sandbox.env | theirs, [sandbox.cully_home / "bin/mcp"]) as server:
        server.log("Herons wade")
    assert "Herons" in sandbox.cully("memory", "list").stdout
    assert not (sandbox.cully_home / "memory.db").exists()
