"""Gateways that share a key, and a way to lose one at a known point."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.harness import Gateway, running

FATAL_BYTES = 3 << 20


@dataclass(frozen=True)
class Replicas:
    source: Path
    state: Path

    def start(self, *flags: str) -> AbstractContextManager[Gateway]:
        return running("serve", self.source, *flags, state=self.state)


class Relay:
    """Forwards to a gateway, and kills it once one connection has had `FATAL_BYTES` from it."""

    def __init__(self, gateway: Gateway, listener: socket.socket) -> None:
        self._gateway = gateway
        self._listener = listener
        self.url = f"grpc://127.0.0.1:{listener.getsockname()[1]}"

    @property
    def killed(self) -> bool:
        return self._gateway.process.poll() is not None

    def serve(self) -> None:
        with suppress(OSError):
            while True:
                _in_background(self._join, self._listener.accept()[0])

    def _join(self, client: socket.socket) -> None:
        address = ("127.0.0.1", int(self._gateway.url.rpartition(":")[2]))
        with client, suppress(OSError), socket.create_connection(address) as server:
            _in_background(self._forward, client, server)
            self._forward(server, client)

    def _forward(self, source: socket.socket, sink: socket.socket) -> None:
        sent = 0
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while sent < FATAL_BYTES and (data := source.recv(1 << 16)):
                sink.sendall(data)
                sent += len(data)
        if sent >= FATAL_BYTES:
            time.sleep(0.5)  # lets the client hand on the rows it has
            self._gateway.process.kill()
            self._gateway.process.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


@contextmanager
def killed_in_mid_stream(gateway: Gateway) -> Iterator[Relay]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = Relay(gateway, listener)
        _in_background(relay.serve)
        try:
            yield relay
        finally:
            listener.shutdown(socket.SHUT_RDWR)
