"""A folder with a configuration file, and a gateway that serves it."""

import json
import signal
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyarrow import flight

from tests.clients.process import BINARY, Gateway, running

# More than the buffers between a source and a client that has stopped reading.
MANY = 6_000_000


def write_table(folder: Path, name: str, **columns: Any) -> None:
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), folder / f"{name}.parquet", row_group_size=100_000)


def write_certificate(folder: Path, name: str, days: int = 90) -> bytes:
    """Writes NAME.crt, signed by itself for 127.0.0.1, and NAME.key. Returns the first."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    expiry = datetime.now(UTC) + timedelta(days=days)
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), x509.random_serial_number()
    )
    certificate = (
        builder.not_valid_before(expiry - timedelta(days=365))
        .not_valid_after(expiry)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    (folder / f"{name}.crt").write_bytes(certificate)
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
    return certificate


def flightgate(*args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *args], input=stdin, capture_output=True, text=True)


def eventually(holds: Callable[[], object]) -> None:
    """Waits until the test's own timeout."""
    while not holds():
        time.sleep(0.01)


def start_reading(
    client: flight.FlightClient, sql: str, token: str | None = None
) -> flight.FlightStreamReader:
    headers = [(b"authorization", f"Bearer {token}".encode())] if token else []
    options = flight.FlightCallOptions(headers=headers)
    [endpoint] = client.get_flight_info(flight.FlightDescriptor.for_command(sql), options).endpoints
    return client.do_get(endpoint.ticket, options)


@dataclass
class Deployment:
    gateway: Gateway
    config: Path
    log: Path

    def logged(self, text: str) -> list[dict[str, Any]]:
        whole_lines = self.log.read_text().split("\n")[:-1]
        return [line for line in map(json.loads, whole_lines) if text in line.get("message", "")]

    def reload(self, content: str) -> dict[str, Any]:
        """Returns the line that the gateway logs about it."""
        before = len(self.logged("reload"))
        self.config.write_text(content)
        self.gateway.process.send_signal(signal.SIGHUP)
        eventually(lambda: len(self.logged("reload")) > before)
        return self.logged("reload")[-1]

    def connect(self, **tls: bytes) -> flight.FlightClient:
        # Otherwise gRPC may hand back a connection made under an earlier certificate.
        fresh = [("grpc.use_local_subchannel_pool", 1)]
        return flight.connect(self.gateway.url, generic_options=fresh, **tls)

    def column(self, sql: str, token: str | None = None, **tls: bytes) -> list[Any]:
        with self.connect(**tls) as client:
            return list(start_reading(client, sql, token).read_all()[0].to_pylist())

    def get(self, path: str, tls: ssl.SSLContext | None = None) -> tuple[int, str]:
        direct = urllib.request.ProxyHandler({})
        opener = urllib.request.build_opener(direct, urllib.request.HTTPSHandler(context=tls))
        try:
            response = opener.open(self.gateway.http_url + path)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def health(self) -> subprocess.CompletedProcess[str]:
        return flightgate("health", "--http", self.gateway.http_url.split("://")[1])


@contextmanager
def serving(folder: Path, content: str, *flags: str) -> Iterator[Deployment]:
    config, log = folder / "flightgate.yaml", folder / "log"
    config.write_text(content)
    with running("serve", "--config", config, *flags, state=folder / "state", log=log) as gateway:
        yield Deployment(gateway, config, log)
