"""Seeing from outside that a cancelled query has stopped."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.harness import Gateway


def _ticks(gateway: Gateway) -> int:
    """Return the CPU time of the gateway and its workers, those that have ended included."""
    total = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if str(gateway.process.pid) in (stat.parent.name, fields[1]):
                total += sum(map(int, fields[11:15]))
    return total


def await_load(gateway: Gateway, *, busy: bool) -> None:
    for _ in range(100):
        before = _ticks(gateway)
        time.sleep(0.3)
        used = _ticks(gateway) - before
        if used > 5 if busy else used == 0:
            return
    raise AssertionError(f"the gateway never became {'busy' if busy else 'idle'}")


def cancelled(gateway: Gateway, read: Callable[[], object], cancel: Callable[[], object]) -> str:
    """Cancel a read once the gateway is at work, see the work stop, and return the read's error."""
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            await_load(gateway, busy=True)
        finally:
            cancel()
        error = reading.exception(timeout=30)
    assert error is not None, "the cancelled read looked complete"
    await_load(gateway, busy=False)
    return str(error)
