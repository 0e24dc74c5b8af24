import http.client
import json
import selectors
import socket
import threading

import pytest

from cully.agents.reports import Gap
from cully.capture.channel import SECRET_HEADER, listen_for_http
from cully.capture.hook_client import PAYLOAD_LIMIT
from cully.capture.listener import HttpRequest, Listener


class Served:
    def __init__(self):
        self.received, self.stopping = [], threading.Event()
        self.socket, self.selector = listen_for_http(), selectors.DefaultSelector()
        Listener(self.selector).serve(self.socket, lambda: HttpRequest(self.handle, "agent", "secret"))

    def handle(self, agent, deliveries):
        self.received += [delivery.payload for delivery in deliveries]
        return b""

    def run(self):
        while not self.stopping.is_set():
            for key, _ in self.selector.select(0.05):
                key.data()

    def post(self, body, headers):
        connection = http.client.HTTPConnection(*self.socket.getsockname(), timeout=30)
        connection.request("POST", "/hook", body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


@pytest.fixture
def served():
    server = Served()
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server
    server.stopping.set()
    thread.join()
    server.socket.close()


def test_it_listens_on_loopback_and_takes_a_post_with_the_secret(served):
    assert served.socket.getsockname()[0] == "127.0.0.1"
    assert served.post(b'{"a": 1}', {SECRET_HEADER.upper(): "secret"}) == (200, {})
    assert served.received == [{"a": 1}]


@pytest.mark.parametrize("headers", [{}, {SECRET_HEADER: ""}, {SECRET_HEADER: "secre"}, {"Other": "secret"}])
def test_without_the_secret_nothing_is_recorded(served, headers):
    assert served.post(b"", headers)[0] == 403
    assert served.received == []


def test_bad_payloads_are_counted_and_the_agent_sees_success(served):
    for body in (b"not json", b" " * (PAYLOAD_LIMIT + 1)):
        assert served.post(body, {SECRET_HEADER: "secret"}) == (200, {})
    assert served.received == [Gap(reason="unreadable"), Gap(reason="oversized")]


def test_silent_connections_do_not_keep_a_hook_waiting(served):
    idle = [socket.create_connection(served.socket.getsockname(), timeout=30) for _ in range(100)]
    assert served.post(b"{}", {SECRET_HEADER: "secret"})[0] == 200
    assert idle[0].recv(1) == b""
    for connection in idle:
        connection.close()
