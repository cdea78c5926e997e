"""The package's errors, and their translation from pyarrow's."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyarrow import flight


class Error(Exception):
    """A query failed. Any rows already received are not the whole result."""


class UnavailableError(Error):
    """A gateway, or a source behind it, cannot be reached. Trying again may work."""


def _message(error: Exception) -> str:
    """Return the server's words without those that pyarrow adds."""
    text = str(error.args[0]) if error.args else str(error)
    if text.startswith(("Flight ", "gRPC ", "Unknown error: ")):
        text = text.partition("with message: ")[2] or text.partition("and message: ")[2] or text
    for noise in (". gRPC client debug context:", ". Client context:", ". Detail: "):
        text = text.partition(noise)[0]
    return text


@contextmanager
def translated(url: str, timeout: float | None) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    except flight.FlightUnavailableError as error:
        raise UnavailableError(f"{url}: {_message(error)}") from error
    except (flight.FlightError, pa.ArrowException) as error:
        # The server may reset the stream before this side sees its deadline.
        if timeout is not None and time.monotonic() - started >= timeout:
            raise Error(f"timeout after {timeout:g} s: {_message(error)}") from error
        raise Error(_message(error)) from error
