import dataclasses
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from surrobench.objectives.data.downloads import DataFile


@pytest.fixture
def published(shared):
    """The reference values. They are all to be maximised."""
    return json.loads((shared / "facts" / "objective_values.json").read_text())["objectives"]


@pytest.fixture(autouse=True)
def no_real_addresses(monkeypatch):
    """A test that downloads by mistake fails on an address that has no host, before it opens a socket."""
    download = DataFile._download

    def download_locally(file, target):
        mirrors = tuple(url if url.startswith("http://127.0.0.1:") else "nowhere/" for url in file.mirrors)
        download(dataclasses.replace(file, mirrors=mirrors), target)

    monkeypatch.setattr(DataFile, "_download", download_locally)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SURROBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


class Publisher(BaseHTTPRequestHandler):
    """Serves `files`. The address's folder picks a way to go wrong."""

    def do_GET(self):
        _, behaviour, name = self.path.split("/")
        self.server.requests.append(self.path)
        if name not in self.server.files or behaviour == "gone":
            self.send_error(404)
            return
        content = self.server.files[name]
        self.send_response(200)
        if behaviour != "unsized":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if behaviour == "wrong":
            content = content[::-1]
        self.wfile.write(content[: len(content) // 2])
        if behaviour == "held":
            self.server.holding.set()
            self.server.release.wait(60)
        if behaviour != "cut":
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as running:
        running.files, running.requests = {}, []
        running.holding, running.release = threading.Event(), threading.Event()
        running.handle_error = lambda *_: None  # some clients leave early on purpose
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.release.set()
        running.shutdown()
