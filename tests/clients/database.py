"""Real database servers, started by tests/services."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from .process import ROOT


@contextmanager
def database_server(product: str) -> Iterator[str]:
    """Yields the URL of an empty database. The server stops when its input closes."""
    command = ["go", "run", "./tests/services/run", product]
    pipe = subprocess.PIPE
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
