"""Starts gateways and services for the Python suites and the benchmarks.

Gateways are the built program. Databases, buckets and brokers come from tests/services, as
those of the Go suites do. All listen on free ports of 127.0.0.1, and stop when their `with` ends.
"""

import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from adbc_driver_flightsql import DatabaseOptions, dbapi
from pyarrow import flight, fs

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FLIGHTGATE_BINARY", ROOT / "bin" / "flightgate"))
LOOPBACK = "127.0.0.1"
ON_FREE_PORTS = ("--listen", f"{LOOPBACK}:0", "--http", f"{LOOPBACK}:0")


def eventually(holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.01)


def flightgate(*args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Runs a command of the program that ends by itself."""
    return subprocess.run([BINARY, *args], input=stdin, capture_output=True, text=True)


def run(connection: dbapi.Connection, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return list(cursor.fetchall())


def start_reading(
    client: flight.FlightClient, sql: str, token: str | None = None
) -> flight.FlightStreamReader:
    headers = [(b"authorization", f"Bearer {token}".encode())] if token else []
    options = flight.FlightCallOptions(headers=headers)
    [endpoint] = client.get_flight_info(flight.FlightDescriptor.for_command(sql), options).endpoints
    return client.do_get(endpoint.ticket, options)


@dataclass
class Answer:
    """A response of the HTTP port."""

    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


@dataclass
class Gateway:
    """A running gateway, and the ways to reach it."""

    process: subprocess.Popen[str]
    banner: str

    def _announced(self, label: str) -> str:
        line = next(line for line in self.banner.splitlines() if line.startswith(label))
        return line.removeprefix(label).split()[0]

    @property
    def url(self) -> str:
        return self._announced("Flight SQL ")

    @property
    def http_url(self) -> str:
        return self._announced("HTTP ")

    def connect(self, token: str | None = None) -> dbapi.Connection:
        header = {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {token}"} if token else {}
        return dbapi.connect(self.url, header, autocommit=True)

    def flight(self, **tls: bytes) -> flight.FlightClient:
        # Otherwise gRPC may hand back a connection made under an earlier certificate.
        fresh = [("grpc.use_local_subchannel_pool", 1)]
        return flight.connect(self.url, generic_options=fresh, **tls)

    def column(self, sql: str, token: str | None = None, **tls: bytes) -> list[Any]:
        """Returns a query's first column, read on a new connection."""
        with self.flight(**tls) as client:
            return list(start_reading(client, sql, token).read_all()[0].to_pylist())

    def ask(
        self,
        path: str,
        headers: Mapping[str, str] | None = None,
        body: str | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> Answer:
        """Sends the HTTP port a GET, or a POST if there is a body."""
        address = urlsplit(self.http_url).netloc
        with closing(
            http.client.HTTPSConnection(address, timeout=30, context=tls)
            if tls
            else http.client.HTTPConnection(address, timeout=30)
        ) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def health(self) -> subprocess.CompletedProcess[str]:
        return flightgate("health", "--http", urlsplit(self.http_url).netloc)


@dataclass
class Deployment(Gateway):
    """A gateway with a configuration file and a log."""

    config: Path
    log: Path

    def logged(self, text: str) -> list[dict[str, Any]]:
        """Returns the lines whose message has the text."""
        whole_lines = self.log.read_text().split("\n")[:-1]
        return [line for line in map(json.loads, whole_lines) if text in line.get("message", "")]

    def reload(self, content: str) -> dict[str, Any]:
        """Replaces the file, and returns the line that the gateway logs about it."""
        before = len(self.logged("reload"))
        self.config.write_text(content)
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: len(self.logged("reload")) > before)
        return self.logged("reload")[-1]


def launch(
    *args: str | Path, log: Path | None = None, binary: Path = BINARY, **options: Any
) -> subprocess.Popen[str]:
    """Starts a command that serves, without waiting. Its standard error goes to the file `log`."""
    with log.open("w") if log else nullcontext() as errors:
        command = [binary, *args, *ON_FREE_PORTS]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, **options
        )


@contextmanager
def attached(process: subprocess.Popen[str], ready: str = "HTTP ") -> Iterator[Gateway]:
    """Waits for a launched gateway's line that starts with `ready`, and stops it in the end."""
    with process:
        try:
            yield Gateway(process, _read_banner(process, ready))
            process.terminate()
            process.wait(timeout=45)
        finally:
            process.kill()


def _read_banner(process: subprocess.Popen[str], ready: str) -> str:
    banner = ""
    for line in process.stdout or []:
        banner += line
        if line.startswith(ready):
            return banner
    raise RuntimeError(f"flightgate exited with {process.wait()} after printing:\n{banner}")


@contextmanager
def running(
    *args: str | Path,
    state: Path,
    ready: str = "HTTP ",
    log: Path | None = None,
    binary: Path = BINARY,
) -> Iterator[Gateway]:
    """Runs a command that serves."""
    with attached(launch(*args, "--state", state, log=log, binary=binary), ready) as gateway:
        yield gateway


@contextmanager
def serving(folder: Path, content: str, *flags: str) -> Iterator[Deployment]:
    """Serves a configuration, keeping its file, the log and the state in the folder."""
    config, log, state = folder / "flightgate.yaml", folder / "log", folder / "state"
    config.write_text(content)
    with running("serve", "--config", config, *flags, state=state, log=log) as gateway:
        yield Deployment(gateway.process, gateway.banner, config, log)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:  # until all are chosen, so that they differ
        probes = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def other_server(
    command: Sequence[str | Path], port: int, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs someone else's server, once it listens on the port that its command names."""

    def listens() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start: {log.read_text()[-500:]}")
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    with (
        log.open("wb") as out,
        subprocess.Popen(
            command, stdout=out, stderr=out, env={**os.environ, **(env or {})}
        ) as process,
    ):
        try:
            eventually(listens)
            yield process
        finally:
            process.kill()


@contextmanager
def service(product: str) -> Iterator[str]:
    """Yields an empty database, bucket or broker of "postgres", "mariadb", "s3" or "kafka"."""
    command = ["go", "run", "./tests/services/run", product]
    pipe = subprocess.PIPE
    # The server stops when its input closes.
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as process:
        url = next(iter(process.stdout or []), "").strip()
        if not url:
            raise RuntimeError(f"{product} did not start")
        yield url


def psql(url: str, *statements: str) -> list[str]:
    """Returns the command that runs statements and prints bare values."""
    beside_server = (ROOT / ".cache" / "services" / "postgres").resolve().parent
    program = shutil.which("psql", path=beside_server) or shutil.which("psql")
    if program is None:
        raise RuntimeError("PostgreSQL's client, psql, is not on the PATH")
    flags = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]
    return [program, *flags, *(f"--command={statement}" for statement in statements), url]


@dataclass(frozen=True)
class Bucket:
    name: str
    options: dict[str, str]  # as a source takes them

    def url(self, prefix: str, **changed: str) -> str:
        return f"s3://{self.name}/{prefix}?{urlencode(self.options | changed)}"

    def files(self) -> fs.FileSystem:
        whole = fs.S3FileSystem(
            access_key=self.options["access_key_id"],
            secret_key=self.options["secret_access_key"],
            region=self.options["region"],
            endpoint_override=self.options["endpoint"],
            allow_delayed_open=True,
        )
        return fs.SubTreeFileSystem(self.name, whole)

    def upload(self, folder: Path, prefix: str) -> None:
        files = self.files()
        for path in filter(Path.is_file, folder.rglob("*")):
            with files.open_output_stream(f"{prefix}/{path.relative_to(folder)}", None) as out:
                out.write(path.read_bytes())


@contextmanager
def empty_bucket() -> Iterator[Bucket]:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # for child processes too
    with service("s3") as url:
        parts = urlsplit(url)
        yield Bucket(parts.netloc, dict(parse_qsl(parts.query)))
