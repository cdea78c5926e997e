"""Connections to gateways, and what is sent with every call."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import pyarrow as pa
from pyarrow import flight

from ._errors import UnavailableError, translated

SCHEMES = ("grpc://", "grpc+tcp://", "grpc+tls://")


def parse_urls(urls: str | Sequence[str]) -> tuple[str, ...]:
    parsed = tuple(url.strip() for url in (urls.split(",") if isinstance(urls, str) else urls))
    if not parsed or not all(url.startswith(SCHEMES) for url in parsed):
        raise ValueError("each URL must look like grpc://HOST:PORT or grpc+tls://HOST:PORT")
    return parsed


def rotated(urls: Sequence[str], by: int) -> tuple[str, ...]:
    start = by % len(urls)
    return (*urls[start:], *urls[:start])


def none_answered(failures: Sequence[UnavailableError]) -> UnavailableError:
    if len(failures) == 1:
        return failures[0]
    return UnavailableError("no replica could serve the call:\n" + "\n".join(map(str, failures)))


@dataclass(frozen=True)
class Access:
    headers: tuple[tuple[bytes, bytes], ...] = field(repr=False)  # may hold a token or a password
    timeout: float | None
    tls_root_certs: bytes | None = field(repr=False)
    tls_cert: bytes | None = field(default=None, repr=False)
    tls_key: bytes | None = field(default=None, repr=False)


class Channels:
    """Lends each caller a connection of its own, since streams that share one take turns.

    A pickled copy starts with no connections.
    """

    def __init__(self, access: Access) -> None:
        self._access = access
        self._lock = threading.Lock()
        self._idle: dict[str, list[flight.FlightClient]] = {}
        self.options = flight.FlightCallOptions(
            headers=list(access.headers),
            timeout=access.timeout,
            # gRPC's buffers start anywhere, which Acero and Rust libraries do not accept.
            read_options=pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.DataTypeSpecific),
        )

    def __reduce__(self) -> tuple[type["Channels"], tuple[Access]]:
        return Channels, (self._access,)

    def without_timeout(self) -> "Channels":
        """Return separate connections, for a stream that has no end."""
        return Channels(replace(self._access, timeout=None))

    def _take(self, url: str) -> flight.FlightClient:
        with self._lock:
            if idle := self._idle.get(url):
                return idle.pop()
        return flight.connect(
            url,
            tls_root_certs=self._access.tls_root_certs,
            cert_chain=self._access.tls_cert,
            private_key=self._access.tls_key,
        )

    @contextmanager
    def to(self, url: str) -> Iterator[flight.FlightClient]:
        """Lend a connection. One that failed is dropped, as gRPC would delay its next try."""
        with translated(url, self._access.timeout):
            client = self._take(url)
            yield client
        with self._lock:
            self._idle.setdefault(url, []).append(client)

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, {}
        for clients in idle.values():
            for client in clients:
                client.close()
