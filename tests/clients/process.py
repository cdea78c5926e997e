"""Runs bin/flightgate on free loopback ports."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FLIGHTGATE_BINARY", ROOT / "bin" / "flightgate"))
_FLIGHT_SCHEMES = ("grpc://", "grpc+tls://")


@dataclass
class Gateway:
    process: subprocess.Popen[str]
    banner: str

    @property
    def url(self) -> str:
        return next(word for word in self.banner.split() if word.startswith(_FLIGHT_SCHEMES))

    @property
    def http_url(self) -> str:
        return next(line for line in self.banner.splitlines() if line.startswith("HTTP ")).split()[
            1
        ]


@contextmanager
def running(
    *args: str | Path,
    state: Path,
    ready: str = "HTTP ",
    log: Path | None = None,
    binary: Path = BINARY,
) -> Iterator[Gateway]:
    """Starts a command that serves, and waits for a line that starts with `ready`.

    Its standard error goes to the file `log`, if one is given.
    """
    flags = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--state", str(state)]
    command = [binary, *args, *flags]
    with (
        log.open("w") if log else nullcontext() as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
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
