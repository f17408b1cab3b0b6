"""A small service with no model in it: as a file to start, and as a deployed stand-in."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SERVER = """
import json, os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from rules import CODES

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        code = CODES.get(body["message"])
        self.send_response(200 if code else 500)
        self.end_headers()
        self.wfile.write(json.dumps({"data": {"text": code}}).encode())

with open(os.environ["PIDS"], "a") as file:
    print(os.getpid(), file=file)
ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
HTTP = {"path": "/api/chat", "body": {"message": "{{ input }}"}, "reply": "data.text"}
DEPLOYED = {"http": HTTP, "watch": ["../src/**"]}
SERVED = DEPLOYED | {"serve": [sys.executable, "../src/server.py"]}
CODES = {"twice": "DR-101", "stolen": "DR-201"}


class Deployment(ThreadingHTTPServer):
    """`answer` takes the body, and gives the reply's text or a status, headers and a body."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda body: CODES[body["message"]]
        self.calls = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """A check that has its verdict hangs up on the calls that are left."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        if "json" in self.headers.get("content-type", ""):
            self.body = json.loads(self.body)
        self.server.calls.append(self)
        found = self.server.answer(self.body)
        if isinstance(found, str):
            found = 200, {}, json.dumps({"data": {"text": found}})
        self.send_response(found[0])
        for header in found[1].items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(found[2].encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
