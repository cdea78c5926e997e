"""Runs bin/flightgate on free loopback ports."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FLIGHTGATE_BINARY", ROOT / "bin" / "flightgate"))


@dataclass
class Gateway:
    process: subprocess.Popen[str]
    banner: str

    @property
    def url(self) -> str:
        return next(word for word in self.banner.split() if word.startswith("grpc://"))


@contextmanager
def running(*args: str | Path, state: Path, ready: str = "HTTP ") -> Iterator[Gateway]:
    """Starts a command that serves, and waits for a line that starts with `ready`."""
    flags = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--state", str(state)]
    with subprocess.Popen([BINARY, *args, *flags], stdout=subprocess.PIPE, text=True) as process:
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
