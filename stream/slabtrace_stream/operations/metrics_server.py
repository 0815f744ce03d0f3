"""A process's own /metrics and /health. They need no Redis, and are served on loopback only."""

import os
import threading
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

import msgspec

from slabtrace.errors import BadInput, Unavailable
from slabtrace.health import Heartbeat
from slabtrace_stream.operations.metrics import CONTENT_TYPE, process_metrics

PORT_VARIABLE = "SLABTRACE_METRICS_PORT"

_sources: list[Callable[[], Heartbeat]] = []
_starting = threading.Lock()


def add(source: Callable[[], Heartbeat]) -> str:
    """Serves one more job of this process, and gives the URL that all of them share."""
    with _starting:
        url = _start()
    _sources.append(source)
    return url


def remove(source: Callable[[], Heartbeat]) -> None:
    _sources.remove(source)


def chosen_port() -> int:
    """By default 0, which is any free one, so that no two processes or plants clash."""
    port = os.environ.get(PORT_VARIABLE) or "0"
    if not (port.isdecimal() and int(port) < 65536):
        raise BadInput(f"{PORT_VARIABLE} is {port!r:.40}, and must be a port number")
    return int(port)


@cache
def _start() -> str:
    port = chosen_port()
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise Unavailable(f"cannot use {PORT_VARIABLE}, {port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, name="endpoint", daemon=True).start()
    return f"http://127.0.0.1:{server.server_address[1]}"


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self) -> None:
        heartbeats = [source() for source in list(_sources)]
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, CONTENT_TYPE, process_metrics(heartbeats))
        elif path == "/health":
            healthy = bool(heartbeats) and all(heartbeat.healthy for heartbeat in heartbeats)
            status = HTTPStatus.OK if healthy else HTTPStatus.SERVICE_UNAVAILABLE
            self._answer(status, "application/json", msgspec.json.encode(heartbeats))
        else:
            self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"Try /metrics or /health\n")

    def _answer(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """A line for each health check would bury the log."""
