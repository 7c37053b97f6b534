"""Servers on this machine, for pages that the tests have built."""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def static_server(folder, damaged=()):
    """Gives its address and its requests. It has a strict policy, and allows no use of old copies.

    It spoils one download of weights for each entry of `damaged`.
    """
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *details):
            super().__init__(*details, directory=folder)

        def end_headers(self):
            requests.append(self.path)
            self.send_header("Content-Security-Policy", "default-src 'self'")
            self.send_header("Cache-Control", "max-age=0")
            super().end_headers()

        def copyfile(self, source, target):
            contents = source.read()
            is_damaged = "weights" in self.path and damaged and damaged.pop()
            target.write(contents[::-1] if is_damaged else contents)

        def log_message(self, *details):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", requests
        finally:
            server.shutdown()


@contextmanager
def node_server(project, tool, *arguments):
    """Gives the address of a bundler's development server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [project / "node_modules/.bin" / tool, *arguments, "--port", str(port)]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE) as process:
        try:
            deadline = time.monotonic() + 120
            while not _is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/"
        finally:
            process.kill()


def _is_listening(port):
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))
