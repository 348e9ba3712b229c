"""A stand-in for a data set on Hugging Face, on loopback.

It answers what huggingface_hub asks: a tree that is listed in pages, and files that redirect to their storage, which
serves ranges.
"""

import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, quote, unquote, urlsplit


class Hub:
    def __init__(self, name, revision, port):
        self.name = name
        self.revision = revision
        self.origin = f"http://127.0.0.1:{port}"
        self.address = f"{self.origin}/datasets/{name}"
        # Contents by path.
        self.files = {}
        # By path, what is served in place of the content that is listed.
        self.spoiled = {}
        # By path, the bytes after which its next download is cut.
        self.cuts = {}
        self.serves_ranges = True
        self.page_size = 2
        # The path and first byte of each download.
        self.downloads = []

    def entry(self, path):
        content = self.files[path]
        entry = {"type": "file", "oid": hashlib.sha1(content).hexdigest(), "size": len(content), "path": path}
        if path.endswith(".parquet"):
            entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 133}
        return entry


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        url = urlsplit(self.path)
        path = unquote(url.path)
        if listed := re.fullmatch(f"/api/datasets/{hub.name}/tree/{hub.revision}/?(.*)", path):
            self._list(hub, listed[1], url)
        elif (named := re.fullmatch(f"/datasets/{hub.name}/resolve/{hub.revision}/(.+)", path)) and named[
            1
        ] in hub.files:
            self._send(302, b"", Location=f"/storage/{quote(named[1])}")
        elif path.startswith("/storage/"):
            self._serve(hub, path.removeprefix("/storage/"))
        else:
            self._send(404, b"Entry not found")

    def _list(self, hub, folder, url):
        paths = sorted(path for path in hub.files if path.startswith(folder))
        folders = sorted({path.rpartition("/")[0] for path in paths} - {"", folder})
        entries = [{"type": "directory", "oid": "0" * 40, "size": 0, "path": path} for path in folders]
        entries += map(hub.entry, paths)
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        end = start + hub.page_size
        link = {"Link": f'<{hub.origin}{url.path}?recursive=true&cursor={end}>; rel="next"'}
        self._send(200, json.dumps(entries[start:end]).encode(), **(link if end < len(entries) else {}))

    def _serve(self, hub, path):
        content = hub.spoiled.get(path, hub.files[path])
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked and hub.serves_ranges else 0
        hub.downloads.append((path, start))
        headers = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"} if start else {}
        self._send(206 if start else 200, content[start:], cut=hub.cuts.pop(path, None), **headers)

    def _send(self, status, body, cut=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@contextmanager
def serving(name, revision):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub = Hub(name, revision, server.server_port)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.hub
        server.shutdown()
