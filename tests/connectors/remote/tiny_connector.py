"""A read-only connector on the standard library alone, as docs/remote.md describes it."""

import hashlib
import hmac
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = 1024 * 1024


class TinyConnector(ThreadingHTTPServer):
    """Serves `files`, a dict of bytes by name."""

    def __init__(self, files, token):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.token = files, token
        self.about = {"protocol": 1, "machine": "tiny"}

    def check(self, request):
        return f"{len(self.files)} files"

    def describe(self, request):
        return {"item_types": [{"name": "file"}]}

    def store(self, request):
        return {"location": "memory", "instance": "1"}

    def scan(self, request):
        return [self.item(name) for name in self.files]

    def read(self, request):
        return [self.in_full(item["id"]) for item in request["items"]]

    def item(self, name):
        stamp = hashlib.sha256(self.files[name]).hexdigest()
        return {"id": name, "type": "file", "name": name, "path": f"/{name}", "stamp": stamp}

    def in_full(self, name):
        if name not in self.files:
            return error("ItemError", f"{name} is gone.")
        item = self.item(name)
        content = {"name": "content", "handle": name, "sha256": item["stamp"]}
        return item | {"attachments": [content]}


def error(kind, message):
    return {"error": {"kind": kind, "message": message}}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        server, name = self.server, self.path.rpartition("/")[2]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if not hmac.compare_digest(self.headers["Authorization"] or "", f"Bearer {server.token}"):
            self.reply(error("Stop", "The token is wrong."), status=401)
        elif self.path == "/about":
            self.reply(server.about)
        elif self.path == "/v1/sessions":
            self.reply({"result": "stateless"})
        elif self.command == "DELETE":
            self.reply({"result": None})
        elif name == "content":
            data, start = server.files[request["handles"][0]], request["offset"]
            piece = data[start : start + PAGE]
            pieces = {"lengths": [len(piece)], "more": start + PAGE < len(data)}
            self.reply({"result": pieces}, b"\n" + piece)
        elif name in ("check", "describe", "store", "scan", "read"):
            self.reply({"result": getattr(server, name)(request)})
        else:
            self.reply(error("Stop", "There is no such operation."), status=404)

    do_GET = do_POST = do_DELETE = answer

    def reply(self, body, tail=b"", status=200):
        data = json.dumps(body).encode() + tail
        self.send_response_only(status)
        kind = "application/vnd.motion.content" if tail else "application/json"
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
