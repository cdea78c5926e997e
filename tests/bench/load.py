"""L1: many clients at once."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from adbc_driver_flightsql import dbapi

from tests.harness import ROOT

from .checksum import Answer
from .contestants import GATEWAY, PEERS, Lineup, Stage
from .datasets import TPCH, duckdb_over
from .measure import Entry
from .servers import batches
from .targets import Score, at_most, faster
from .workloads import SMALL_RUNS, WORKLOADS, Workload

CLIENTS, QUERIES_EACH = 16, 3
SCANNERS = 2
VIOLATIONS, OVER_IDLE = "violations", "p99 over idle"
SCAN = "SELECT * FROM lineitem"

_P2A = next(workload for workload in WORKLOADS if workload.name == "P2a")
L1_MIXED = Workload("L1 mixed", TPCH, lambda _: [], (at_most(VIOLATIONS, 0, None),), (GATEWAY,))
L1_CLIENTS = Workload("L1 16 clients", TPCH, _P2A.queries, (faster(1.0, 2.0),), (GATEWAY, *PEERS))
L1_BESIDE = Workload(
    "L1 p99 beside scans", TPCH, _P2A.queries, (at_most(OVER_IDLE, 10, 5),), (GATEWAY,), runs=300
)


# L1_BESIDE's scans share the lookups' process, and so its interpreter and driver.
L1_APART = replace(L1_BESIDE, name="L1 p99 beside scans by other processes")
_SCANNER = f"""
import sys
from adbc_driver_flightsql import dbapi
with dbapi.connect(sys.argv[1], autocommit=True).cursor() as cursor:
    while True:
        cursor.execute("{SCAN}")
        for number, _ in enumerate(cursor.fetch_record_batch()):
            if number == 0:
                print(flush=True)
"""


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in counts.items()) or "none"


def measure_mixed(binary: Path, seconds: int) -> Score | str:
    """Run the Go test, which makes its own data and fails at any violation."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "report.json"
        command = ["go", "test", "./tests/load", "-count=1", "-vet=off", "-timeout=0"]
        command += [f"-length={seconds}s", f"-report={file}"]
        env = os.environ | {"FLIGHTGATE_BINARY": str(binary)}
        if subprocess.run(command, cwd=ROOT, env=env, stdout=sys.stderr, check=False).returncode:
            return "the load: see the test's output above"
        report = json.loads(file.read_text())
    checked = sum(report["Checked"].values())
    gauges = (f"{g['Name']} {g['Before']:.0f} and {g['After']:.0f}" for g in report["Gauges"])
    return Score(
        checked,
        report["MedianSeconds"],
        report["CPUSeconds"] / checked,
        int(report["PeakBytes"]),
        {VIOLATIONS: report["Violations"]},
        f"{checked:,} right results in {seconds} s. Faults: {_listed(report['Faults'])}."
        f" Errors: {_listed(report['Explained'])}. Before and after: {'; '.join(gauges)}.",
    )


def _drain(client: dbapi.Connection, queries: list[str]) -> None:
    for sql in queries:
        for _ in batches(client, sql):
            pass


class _Crowded(Entry):
    """A server with more clients than the usual one."""

    clients: list[dbapi.Connection]

    def connect(self, stack: ExitStack, clients: int) -> None:
        connect = partial(dbapi.connect, self.server.url, autocommit=True)
        self.clients = [stack.enter_context(closing(connect())) for _ in range(clients)]

    def run_together(self, shares: list[list[str]], counted: bool = True) -> None:
        """A run's time is that of all its queries, divided by their number."""
        self._place = f"{len(shares)} clients"
        before, start = self.server.cpu_seconds(), time.perf_counter()
        with ThreadPoolExecutor(len(shares)) as threads:
            list(threads.map(_drain, self.clients, shares))
        if counted:
            queries = sum(map(len, shares))
            self.times.append([(time.perf_counter() - start) / queries])
            self.cpu_seconds += (self.server.cpu_seconds() - before) / queries
            self.peak_bytes = self.server.peak_bytes()

    def p99(self, queries: list[str]) -> float:
        return statistics.quantiles([self._drain(1, sql) for sql in queries], n=100)[98]

    @contextmanager
    def scanning(self) -> Iterator[None]:
        """Have every other client read the whole table again and again."""
        stop, flowing = threading.Event(), threading.Semaphore(0)

        def scan(client: dbapi.Connection) -> None:
            try:
                while not stop.is_set():
                    for number, _ in enumerate(batches(client, SCAN)):
                        if number == 0:
                            flowing.release()
            finally:
                flowing.release()

        with ThreadPoolExecutor(len(self.clients)) as threads:
            scans = threads.map(scan, self.clients)
            try:
                for _ in self.clients:
                    flowing.acquire()
                yield
            finally:
                stop.set()
            list(scans)

    @contextmanager
    def scanning_apart(self) -> Iterator[None]:
        """Have other processes do so."""
        with ExitStack() as stack:
            command, scanners = [sys.executable, "-c", _SCANNER, self.server.url], []
            for _ in range(SCANNERS):
                scanner = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
                stack.callback(scanner.kill)
                scanners.append(scanner)
            for scanner in scanners:
                if scanner.stdout:
                    scanner.stdout.readline()
            yield
            if any(scanner.poll() is not None for scanner in scanners):
                raise RuntimeError("a scanning client failed")

    def run_beside_scans(self, idle: list[str], busy: list[str], apart: bool) -> None:
        """The time is the 99th percentile beside the scans."""
        alone, before = self.p99(idle), self.server.cpu_seconds()
        with self.scanning_apart() if apart else self.scanning():
            beside = self.p99(busy)
        self.times = [[beside]] * len(busy)
        self.cpu_seconds = self.server.cpu_seconds() - before
        self.peak_bytes = self.server.peak_bytes()
        self.server = replace(self.server, counts=lambda: {OVER_IDLE: beside / alone})
        self.remark = f"p99 is {alone * 1000:.1f} ms when idle. CPU includes the scans'."


def measure_crowd(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    folder, entries = workload.dataset.folder(data), {name: _Crowded() for name in lineup}
    numbers = count()

    def lookups(number: int) -> list[str]:
        return [workload.queries(next(numbers))[0] for _ in range(number)]

    with duckdb_over(folder) as database:
        answers = [(sql, Answer(database, sql, any_rows=False)) for sql in lookups(1)]
    with ExitStack() as stack:
        for name, entry in entries.items():
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stage = Stage(lineup[name], folder, workload.dataset.tables(data), scratch, postgres)
            start = partial(Entry.start, name=name, stage=stage, stack=stack, workload=workload)
            entry.attempt(start)
            clients = CLIENTS if workload is L1_CLIENTS else SCANNERS
            entry.attempt(partial(_Crowded.connect, stack=stack, clients=clients))
            entry.attempt(partial(Entry.check, answers=answers))
        if workload is not L1_CLIENTS:
            size, apart = max(runs, 2), workload is L1_APART
            steps = [
                partial(Entry.warm_up, queries=lookups(SMALL_RUNS)),
                partial(
                    _Crowded.run_beside_scans, idle=lookups(size), busy=lookups(size), apart=apart
                ),
            ]
        else:
            steps = [
                partial(
                    _Crowded.run_together,
                    shares=[lookups(QUERIES_EACH) for _ in range(CLIENTS)],
                    counted=run > 0,
                )
                for run in range(runs + 1)
            ]
        for step in steps:
            for entry in entries.values():
                entry.attempt(step)
    scores = {name: entry.score() for name, entry in entries.items()}
    for name, score in scores.items():
        if workload is L1_CLIENTS and isinstance(score, Score):
            scores[name] = replace(score, remark=f"{1 / score.seconds:.0f} queries a second.")
        print(f"{workload.name}, {name}: {entries[name].progress()}", file=sys.stderr)
    return scores
