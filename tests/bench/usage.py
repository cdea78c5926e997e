"""The CPU time and memory of a process together with all of its descendants."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SAMPLE_SECONDS = 0.02
_TICKS = os.sysconf("SC_CLK_TCK")
_GONE = (FileNotFoundError, ProcessLookupError)


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)


def _stat(pid: int) -> list[bytes]:
    """Return the fields that follow the program's name, which may hold spaces."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _cpu_seconds(pid: int) -> float:
    reaped = sum(map(int, _stat(pid)[13:15])) / _TICKS
    # The clock that clock_getcpuclockid gives counts nanoseconds, and stat only ticks.
    return reaped + time.clock_gettime(~pid << 3 | 2)


def _resident_pages(pid: int) -> int:
    return int(_read(f"/proc/{pid}/statm").split()[1])


def _proportional_bytes(pid: int) -> int:
    return int(_read(f"/proc/{pid}/smaps_rollup").partition(b"\nPss:")[2].split()[0]) * 1024


class Usage:
    """Memory is the sum of proportional set sizes, so a page that they share counts once.

    The kernel walks every page to give that size, which would slow the server. So a sample
    reads only resident sizes, and asks for it when their sum is 1% above any seen before.
    """

    def __init__(self, root: int) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._newest_pid = b""
        self._members = [root]
        self._most_pages = 0
        self._peak_bytes = 0

    def _tree(self) -> list[int]:
        newest = _read("/proc/loadavg").split()[-1]
        if newest != self._newest_pid:
            self._newest_pid = newest
            children: dict[int, list[int]] = {}
            for pid in (int(p.name) for p in Path("/proc").iterdir() if p.name.isdigit()):
                with suppress(*_GONE):
                    children.setdefault(int(_stat(pid)[1]), []).append(pid)
            self._members = [self._root]
            for pid in self._members:
                self._members.extend(children.get(pid, ()))
        return self._members

    def cpu_seconds(self) -> float:
        """Return the time of those that live, and of those that they have reaped."""
        total = 0.0
        with self._lock:
            for pid in self._tree():
                with suppress(OSError):  # the clock of one that has gone is merely invalid
                    total += _cpu_seconds(pid)
        return total

    def peak_bytes(self) -> int:
        """Take a sample, and return the highest so far."""
        with self._lock:
            tree, pages, size = self._tree(), 0, 0
            for pid in tree:
                with suppress(*_GONE):
                    pages += _resident_pages(pid)
            if pages > self._most_pages * 1.01:
                self._most_pages = pages
                for pid in tree:
                    with suppress(*_GONE, IndexError):  # one that is ending has no pages
                        size += _proportional_bytes(pid)
                self._peak_bytes = max(self._peak_bytes, size)
            return self._peak_bytes


@contextmanager
def sampled(pid: int) -> Iterator[Usage]:
    usage, done = Usage(pid), threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            usage.peak_bytes()

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield usage
    finally:
        done.set()
        sampler.join()
