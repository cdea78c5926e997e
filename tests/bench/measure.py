"""Running one workload: contestants take turns, and their rows are checked."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .checksum import Answer
from .contestants import CONTESTANTS, GATEWAYS, PEERS, Lineup, Stage, restarting
from .datasets import duckdb_over
from .servers import Running
from .targets import Score
from .workloads import Workload

# Checking a larger result reads it slowly, which would raise a server's peak
# memory. So it comes last; otherwise the check serves as the warm-up.
SMALL_RESULT_ROWS = 100_000
# A peer that takes this many times as long as the best one decides no ratio, so
# it gets no more turns once its timed runs have taken this many seconds.
HOPELESS, HOPELESS_SECONDS = 3, 3


class Entry:
    """One contestant's progress through a workload. A failure ends its turns."""

    def __init__(self) -> None:
        self.server: Running
        self.failure = ""
        self.times: list[list[float]] = []  # by run and query
        self.cpu_seconds = 0.0
        self.peak_bytes: int | None = None
        self.remark = ""
        self._place = "start"

    def attempt(self, step: Callable[["Entry"], None]) -> None:
        if self.failure:
            return
        try:
            step(self)
        except Exception as error:  # any failure goes in the table
            self.failure = f"{self._place}: {error}"

    def start(self, name: str, stage: Stage, stack: ExitStack, workload: Workload) -> None:
        usual = workload.gateway if name in GATEWAYS else CONTESTANTS[name]
        contestant = restarting(name, stage) if workload.cold else usual(stage)
        self.server = stack.enter_context(contestant)

    def _drain(self, number: int, sql: str) -> float:
        self._place = f"query {number}"
        start = time.perf_counter()
        for _ in self.server.query(sql):
            pass
        return time.perf_counter() - start

    def warm_up(self, queries: list[str]) -> None:
        for number, sql in enumerate(queries, 1):
            self._drain(number, sql)

    def run(self, queries: list[str]) -> None:
        before = self.server.cpu_seconds()
        self.times.append([self._drain(*query) for query in enumerate(queries, 1)])
        self.cpu_seconds += self.server.cpu_seconds() - before
        self.peak_bytes = self.server.peak_bytes()

    def check(self, answers: list[tuple[str, Answer]]) -> None:
        for number, (sql, answer) in enumerate(answers, 1):
            self._place = f"query {number}"
            if self.server.answers:
                answer.check(self.server.query(sql))
            else:
                self._drain(number, sql)

    def median(self) -> float:
        return statistics.median(map(sum, self.times))

    def score(self) -> Score | str:
        if self.failure:
            return self.failure
        runs, counts = len(self.times), self.server.counts()
        cpu_seconds = self.cpu_seconds / runs
        figures = (runs, self.median(), cpu_seconds, self.peak_bytes, counts)
        return Score(*figures, self.remark, self._each())

    def _each(self) -> tuple[float, ...]:
        return tuple(map(statistics.median, zip(*self.times, strict=True)))

    def progress(self) -> str:
        """Return each query's median in milliseconds."""
        return self.failure or " ".join(f"{s * 1000:.1f}" for s in self._each()) + " ms"


def _is_hopeless(name: str, entries: dict[str, Entry]) -> bool:
    peers = {n: e for n, e in entries.items() if n in PEERS and e.times and not e.failure}
    return (
        name in peers
        and sum(map(sum, peers[name].times)) > HOPELESS_SECONDS
        and peers[name].median() > HOPELESS * min(peer.median() for peer in peers.values())
    )


def _steps(workload: Workload, folder: Path, runs: int) -> list[partial[None]]:
    first = workload.queries(0)
    with duckdb_over(folder) as database:
        if workload.dataset.in_postgres and not workload.dataset.keys:
            database.execute("CREATE SCHEMA lake; CREATE VIEW lake.wanted AS FROM main.wanted")
        answers = [(sql, Answer(database, sql, workload.any_rows)) for sql in first]
    check = partial(Entry.check, answers=answers)
    timed = [partial(Entry.run, queries=workload.queries(n + 1)) for n in range(runs)]
    if all(answer.checksum.rows <= SMALL_RESULT_ROWS for _, answer in answers):
        return [check, *timed]
    return [partial(Entry.warm_up, queries=first), *timed, check]


def measure(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    folder, tables = workload.dataset.folder(data), workload.dataset.tables(data)
    steps = _steps(workload, folder, runs)
    entries = {name: Entry() for name in lineup}
    with ExitStack() as stack:
        for name, entry in entries.items():
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stage = Stage(lineup[name], folder, tables, scratch, postgres)
            start = partial(Entry.start, name=name, stage=stage, stack=stack, workload=workload)
            entry.attempt(start)
        for step in steps:
            for name, entry in entries.items():
                if step.func is not Entry.run or not _is_hopeless(name, entries):
                    entry.attempt(step)
    for name, entry in entries.items():
        print(f"{workload.name}, {name}: {entry.progress()}", file=sys.stderr)
    return {name: entry.score() for name, entry in entries.items()}
