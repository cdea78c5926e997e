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


def _resident_bytes(pid: int) -> list[int]:
    """Return the sizes of a process's own pages, its mapped files and its shared memory."""
    status = _read(f"/proc/{pid}/status")
    kinds = (b"RssAnon:", b"RssFile:", b"RssShmem:")
    return [int(status.partition(kind)[2].split(maxsplit=1)[0]) * 1024 for kind in kinds]


class Usage:
    """Memory is resident size, in which the program's code and shared memory count once.

    Proportional sizes take so long to read that a sum of them is of no one moment.
    """

    def __init__(self, root: int) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._newest_pid = b""
        self._members = [root]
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
            sizes = []
            for pid in self._tree():
                with suppress(*_GONE, IndexError):  # one that is ending has no pages
                    sizes.append(_resident_bytes(pid))
            if sizes:
                own, files, shared = zip(*sizes, strict=True)
                size = sum(own) + max(files) + max(shared[0], sum(shared[1:]))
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
