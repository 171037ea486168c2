import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from intent_model.errors import InputError
from intent_model.runtime.server.launch import open_port, serve
from tests.runtime.server.serving import client_for, wait_until

# The model holds its text until a line arrives on standard input. Importing a heavy library fails.
LEAN_SERVER = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "sklearn", "scipy", "jinja2", "matplotlib"]))
from intent_model.runtime.server.launch import serve
from tests.runtime.server.serving import FakePredictor

class HeldPredictor(FakePredictor):
    def predict(self, text, top_k):
        print("holding", flush=True)
        sys.stdin.readline()
        return super().predict(text, top_k)

serve(HeldPredictor, port=0, token="secret")
"""


def never_loaded():
    pytest.fail("the model was loaded")


@pytest.fixture
def no_binding(monkeypatch):
    def refuse(address, family):
        raise NotImplementedError(address[0])

    monkeypatch.setattr(socket, "create_server", refuse)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0"])
@pytest.mark.parametrize("token", [None, "", "\n"])
def test_an_open_address_needs_a_token(no_binding, host, token):
    with pytest.raises(InputError, match="--allow_unauthenticated"):
        serve(never_loaded, host=host, token=token)


@pytest.mark.parametrize(
    ("options", "address"),
    [
        ({}, "127.0.0.1"),
        ({"host": "localhost"}, "127.0.0.1"),
        ({"host": "::1"}, "::1"),
        ({"host": "0.0.0.0", "token": "secret"}, "0.0.0.0"),
        ({"host": "0.0.0.0", "allow_unauthenticated": True}, "0.0.0.0"),
    ],
)
def test_what_the_guard_lets_through(no_binding, options, address):
    with pytest.raises(NotImplementedError, match=address):
        serve(never_loaded, **options)


@pytest.mark.parametrize("options", [{"port": 70000}, {"port": -1}, {"host": "a..b"}])
def test_a_malformed_address(no_binding, options):
    with pytest.raises(InputError, match="is not a"):
        serve(never_loaded, **options)


def test_a_busy_port():
    with open_port("127.0.0.1", 0, loopback_only=True) as taken, pytest.raises(InputError, match="another --port"):
        serve(never_loaded, port=taken.getsockname()[1])


def test_connections_send_without_delay():
    with open_port("127.0.0.1", 0, loopback_only=True) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_lean_server_finishes_its_request_when_stopped_and_logs_no_secret(stop):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = subprocess.Popen([sys.executable, "-c", LEAN_SERVER], cwd=Path(__file__).parents[3], text=True, **pipes)
    try:
        url = re.search(r"http://\S+", server.stderr.readline())[0]
        with client_for(url) as client, ThreadPoolExecutor(1) as pool:
            client.get("/missing?token=secret", headers={"Connection": "upgrade", "Upgrade": "websocket"})
            pending = pool.submit(client.post, "/model/parse?token=secret", json={"text": "pay private"})
            assert server.stdout.readline() == "holding\n"
            server.send_signal(stop)
            wait_until(lambda: is_closed(client.base_url.port))
            output = "".join(server.communicate("go\n", timeout=30))
            assert pending.result().json()["intent"]["name"] == "pay"
    finally:
        server.kill()
    assert not re.search("secret|private|Traceback", output)
