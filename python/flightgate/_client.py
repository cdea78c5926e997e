"""Planning queries on a gateway."""

import math
from base64 import b64encode
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from typing import Self, TypedDict, Unpack

import pyarrow as pa
from pyarrow import flight

from ._batches import Batch, batches
from ._channels import SCHEMES, Access, Channels, none_answered, parse_urls, rotated
from ._errors import UnavailableError
from ._follow import Epoch, follow
from ._partition import Partition
from ._plan import Plan
from ._prepared import bind, parameter_row
from ._reader import THREADS, Reader


class ConnectOptions(TypedDict, total=False):
    token: str | None
    user: str | None
    password: str | None
    settings: Mapping[str, object] | None
    timeout: float | None
    tls_root_certs: bytes | None
    tls_cert: bytes | None
    tls_key: bytes | None


class Connection:
    """One gateway, or several replicas. It keeps no session, and threads may share it."""

    def __init__(self, urls: tuple[str, ...], channels: Channels) -> None:
        self._urls = urls
        self._channels = channels

    def read_table(
        self,
        sql: str,
        parameters: Sequence[object] = (),
        *,
        threads: int = THREADS,
        progress: bool = False,
    ) -> pa.Table:
        """Plan a query and return every row."""
        return self.plan(sql, parameters).read_table(threads=threads, progress=progress)

    def reader(
        self,
        sql: str,
        parameters: Sequence[object] = (),
        *,
        threads: int = THREADS,
        progress: bool = False,
        spool: bool = False,
    ) -> Reader:
        """Plan a query and stream its rows."""
        return self.plan(sql, parameters).reader(threads=threads, progress=progress, spool=spool)

    def schema(self, sql: str) -> pa.Schema:
        """Return a query's columns without running it."""
        with self._channels.to(self._live_url()) as client:
            descriptor = flight.FlightDescriptor.for_command(sql)
            return client.get_schema(descriptor, self._channels.options).schema

    def plan(self, sql: str, parameters: Sequence[object] = ()) -> Plan:
        """Plan a query. Parameters are Python values or pyarrow scalars, for `?` or `$1`."""
        row, options = parameter_row(parameters), self._channels.options
        # Planning is not retried, because a statement with effects has them here.
        with self._channels.to(self._live_url()) as client:
            descriptor = flight.FlightDescriptor.for_command(sql)
            if row.num_columns:
                descriptor = bind(client, options, sql, row)
            info = client.get_flight_info(descriptor, options)
        schema = info.schema
        partitions = (
            Partition(schema, self._urls_of(i, endpoint), endpoint.ticket.ticket, self._channels)
            for i, endpoint in enumerate(info.endpoints)
        )
        return Plan(schema, tuple(partitions))

    def batches(
        self, stream: str, *, wait: float = 0, poll: float = 0.5
    ) -> Generator[Batch, None, None]:
        """Yield a stream's batches, and commit each when the loop asks for the next.

        So an exception or a `break` commits nothing. The loop ends once no batch has come for
        `wait` seconds, during which it asks every `poll` seconds.
        """
        if not (wait >= 0 and poll > 0):
            raise ValueError("wait must be at least 0, and poll more than 0")
        return batches(self.plan, stream, wait, poll)

    def follow(self, stream: str, *, wait: float = math.inf) -> Generator[Epoch, None, None]:
        """Yield a stream's epochs as they open, and commit each when the loop asks for the next.

        The loop ends once no epoch has opened for `wait` seconds.
        """
        if not wait > 0:
            raise ValueError("wait must be more than 0")
        return follow(self.plan, stream, wait)

    def _live_url(self) -> str:
        if len(self._urls) == 1:
            return self._urls[0]
        failures = []
        for url in self._urls:
            try:
                # Any answer will do.
                with self._channels.to(url) as client, suppress(pa.ArrowNotImplementedError):
                    client.list_actions(self._channels.options)
            except UnavailableError as failure:
                failures.append(failure)
            else:
                return url
        raise none_answered(failures)

    def _urls_of(self, index: int, endpoint: flight.FlightEndpoint) -> tuple[str, ...]:
        """Return the replicas that the gateway named, then this connection's own in turn."""
        encrypted = all(url.startswith("grpc+tls:") for url in self._urls)
        named = [location.uri.decode() for location in endpoint.locations]
        usable = [url for url in named if url.startswith("grpc+tls:" if encrypted else SCHEMES)]
        urls = (url.replace("grpc+tcp:", "grpc:") for url in (*usable, *rotated(self._urls, index)))
        return tuple(dict.fromkeys(urls))

    def close(self) -> None:
        """Close idle network connections. Open readers carry on."""
        self._channels.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _header(name: str, value: object) -> tuple[bytes, bytes]:
    # gRPC ends the process when it is given anything else.
    text = str(value)
    if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
        raise ValueError(f"{name!r} is not the name of a setting")
    if not (text.isascii() and text.isprintable()):
        raise ValueError(f"the value of {name} must be printable ASCII, as it is sent in a header")
    return name.lower().encode(), text.encode()


def _authorization(token: str | None, user: str | None, password: str | None) -> str | None:
    if user is None and password is None:
        return None if token is None else f"Bearer {token}"
    if user is None or password is None or token is not None:
        raise ValueError("give either a token, or both user and password")
    # Sent with every call, it never expires and suits every replica.
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def connect(
    url: str | Sequence[str] = "grpc://127.0.0.1:32010",
    *,
    token: str | None = None,
    user: str | None = None,
    password: str | None = None,
    settings: Mapping[str, object] | None = None,
    timeout: float | None = None,
    tls_root_certs: bytes | None = None,
    tls_cert: bytes | None = None,
    tls_key: bytes | None = None,
) -> Connection:
    """Return a connection to a gateway, or to replicas in a list or separated by commas.

    `settings` are the gateway's, such as `timezone` or `catalog`. `timeout` is in seconds, for
    each call and each partition's stream. Nothing is sent until the first query.

    Log in with an API or OIDC `token`, with `user` and `password`, or with the client certificate
    `tls_cert` and its `tls_key`. These two and `tls_root_certs` are the contents of PEM files.
    """
    named = {"endpoints": "auto"} | {name.lower(): v for name, v in (settings or {}).items()}
    headers = [_header(f"flightgate-{name}", value) for name, value in named.items()]
    if authorization := _authorization(token, user, password):
        headers.append(_header("authorization", authorization))
    urls = parse_urls(url)
    if (tls_cert is None) != (tls_key is None):
        raise ValueError("give both tls_cert and tls_key, or neither")
    if tls_cert is not None and not all(each.startswith("grpc+tls:") for each in urls):
        raise ValueError("a client certificate needs URLs that start with grpc+tls://")
    access = Access(tuple(headers), timeout, tls_root_certs, tls_cert, tls_key)
    return Connection(urls, Channels(access))


def read_table(
    url: str | Sequence[str],
    sql: str,
    parameters: Sequence[object] = (),
    *,
    threads: int = THREADS,
    progress: bool = False,
    **options: Unpack[ConnectOptions],
) -> pa.Table:
    """Connect, return every row of a query, and disconnect."""
    with connect(url, **options) as connection:
        return connection.read_table(sql, parameters, threads=threads, progress=progress)
