"""A TCP proxy on loopback whose links can be cut or stalled."""

import socket
import threading
from contextlib import suppress

from slabtrace_app.servers.setup.network import LOOPBACK


class Proxy:
    """A context manager that forwards its own `port` to `target_port`."""

    def __init__(self, target_port):
        self._target = LOOPBACK, target_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self.flowing = threading.Event()
        self.flowing.set()
        self._sockets = set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_error):
        _close(self._listener)
        self.cut()

    def cut(self):
        """Drops every link, with whatever was on its way."""
        for link in list(self._sockets):
            _close(link)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        self._sockets.add(source)
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                self.flowing.wait()
                sink.sendall(data)
        self._sockets.discard(source)
        _close(source)
        _close(sink)


def _close(link):
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
    link.close()
