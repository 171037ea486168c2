import json
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest


@pytest.fixture
def write(tmp_path):
    """Write bytes, text or a JSON value under a name, and return the path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def server(monkeypatch):
    """A stand-in on loopback. It answers the paths in `pages` and keeps those asked for in `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            stand_in.requests.append(path)
            body = stand_in.pages.get(path, b"")
            self.send_response(200 if path in stand_in.pages else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{abs(hash(body)):040x}"')
            self.send_header("X-Repo-Commit", stand_in.commit)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        stand_in.pages, stand_in.requests, stand_in.commit = {}, [], "c" * 40
        stand_in.url = f"http://127.0.0.1:{stand_in.server_port}"
        Thread(target=partial(stand_in.serve_forever, 0.01), daemon=True).start()
        yield stand_in
        stand_in.shutdown()
