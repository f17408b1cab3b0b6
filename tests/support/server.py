"""A small HTTP server on loopback, for the stand-ins."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Call:
    method: str
    path: str
    headers: Any
    data: bytes

    @property
    def body(self):
        return json.loads(self.data)


@dataclass
class Response:
    status: int = 200
    body: Any = None
    """JSON values, bytes, or an iterator of bytes to send piece by piece."""
    headers: dict = field(default_factory=dict)


class LoopbackServer:
    """Subclasses implement `respond(call)`. Use it as a context manager."""

    def __init__(self):
        self.calls = []
        self.stopping = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        data = self.rfile.read(int(self.headers.get("content-length") or 0))
        call = Call(self.command, self.path, self.headers, data)
        self.server.owner.calls.append(call)
        response = self.server.owner.respond(call)
        body, headers = response.body, {"content-type": "application/json"} | response.headers
        if hasattr(body, "__next__"):
            headers["connection"], self.close_connection = "close", True
        else:
            body = [body if isinstance(body, bytes) else json.dumps(body).encode()]
            headers["content-length"] = len(body[0])
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in body:
            self.wfile.write(piece)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
