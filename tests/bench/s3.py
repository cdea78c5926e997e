"""The gateway on a bucket, and a slow network in between."""

import select
import socket
import socketserver
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import pyarrow as pa

from tests.harness import LOOPBACK, Bucket, empty_bucket

from .contestants import CONTESTANTS, GATEWAY, Stage
from .servers import Running

DELAY_SECONDS = 0.020
ROUND_TRIPS, SHARE_OF_BYTES = "round trips", "% of the table's bytes"


@dataclass
class _Request:
    start: float
    end: float
    size: int = 0


def _round_trips(requests: list[_Request]) -> int:
    """Return the length of the longest chain of requests that do not overlap."""
    trips, free = 0, 0.0
    for request in sorted(requests, key=lambda each: each.end):
        if request.start >= free:
            trips, free = trips + 1, request.end
    return trips


class _SlowProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int) -> None:
        super().__init__((LOOPBACK, 0), socketserver.BaseRequestHandler)
        self.port = port
        self.requests: list[_Request] = []

    def finish_request(self, client: socket.socket, _address: object) -> None:  # type: ignore[override]
        with suppress(ConnectionError), socket.create_connection((LOOPBACK, self.port)) as server:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            current = _Request(0, 0)
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(1 << 20)):
                    return
                if ready is server:
                    current.end, current.size = time.monotonic(), current.size + len(data)
                elif data.startswith(b"GET "):
                    self.requests.append(current := _Request(time.monotonic(), float("inf")))
                    time.sleep(DELAY_SECONDS)
                (client if ready is server else server).sendall(data)


@contextmanager
def _uploaded(stage: Stage) -> Iterator[Bucket]:
    with empty_bucket() as bucket:
        bucket.upload(stage.folder / "lineitem", "lake/lineitem")
        yield bucket


@contextmanager
def from_s3(stage: Stage) -> Iterator[Running]:
    with (
        _uploaded(stage) as bucket,
        CONTESTANTS[GATEWAY](replace(stage, lake=bucket.url("lake"))) as server,
    ):
        yield server


@contextmanager
def from_slow_s3(stage: Stage) -> Iterator[Running]:
    """Counts the median query's requests at the proxy, listings included."""
    table_bytes = sum(file.stat().st_size for file in (stage.folder / "lineitem").iterdir())
    by_query: list[list[_Request]] = []

    def query(sql: str) -> Iterator[pa.RecordBatch]:
        proxy.requests = []
        yield from server.query(sql)
        by_query.append(list(proxy.requests))

    def counts() -> dict[str, float]:
        sizes = (sum(request.size for request in each) for each in by_query)
        return {
            ROUND_TRIPS: statistics.median(map(_round_trips, by_query)),
            SHARE_OF_BYTES: 100 * statistics.median(sizes) / table_bytes,
        }

    with _uploaded(stage) as bucket:
        proxy = _SlowProxy(urlsplit(bucket.options["endpoint"]).port or 0)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = bucket.url("lake", endpoint=f"http://{LOOPBACK}:{proxy.server_address[1]}")
        try:
            with CONTESTANTS[GATEWAY](replace(stage, lake=url)) as server:
                yield replace(server, query=query, counts=counts)
        finally:
            proxy.shutdown()
            proxy.server_close()
