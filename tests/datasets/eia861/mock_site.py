"""A loopback server that imitates EIA's site and its faults."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requested_paths.append(self.path)
        site.agent = self.headers["User-Agent"]
        body = site.files.get(self.path)
        if self.path == "/sorry":
            self.respond(503)
        elif site.faults.get(self.path):
            site.faults[self.path].pop(0)(self, body)
        elif body is None:
            site.missing(self, body)
        elif self.headers["If-None-Match"] == (etag := hashlib.sha256(body).hexdigest()):
            self.respond(304)
        else:
            site.served_paths.append(self.path)
            self.respond(200, body, {"ETag": etag})

    def respond(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def make_status_responder(code, **headers):
    return lambda request, _: request.respond(code, headers=headers)


@contextmanager
def serve_site(files):
    """Serve `files` by path. A path's responders in `faults` handle its first requests."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.faults, server.missing = files, {}, make_status_responder(404)
        server.requested_paths, server.served_paths = [], []
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
