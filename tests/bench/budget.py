"""B1: many partitioned writes at once, on a server with little memory."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.harness import Gateway, attached, launch, run

from .checksum import Answer
from .contestants import GATEWAY, Lineup
from .datasets import Dataset, literal, open_duckdb, stream
from .targets import Score, at_most
from .usage import Usage, sampled
from .workloads import Workload

LIMIT = 1 << 30
ROWS, DAYS = 800_000, 365
STREAM_COUNT, TABLE_COUNT = 24, 8
PATIENCE_SECONDS = 600
OVER_LIMIT = "peak over limits.memory"
FILE = "events/day.parquet"


def _make_events(_data: Path, out: Path) -> None:
    """The file has 5 MB, and its rows 190 MB. Each batch of them falls in every partition."""
    (out / FILE).parent.mkdir()
    with open_duckdb() as database:
        database.execute(
            f"COPY (SELECT i AS id, (i % {DAYS})::INTEGER AS day, hash(i) % 1000 / 4 AS amount,"
            f" repeat(md5((i % 50)::VARCHAR), 7) AS note FROM range({ROWS}) t(i))"
            f" TO {literal(out / FILE)}"
        )


def _workload(name: str) -> Workload:
    targets = (at_most(OVER_LIMIT, 1.3, None),)
    dataset = Dataset("budget", _make_events)
    return Workload(f"B1 {name}", dataset, lambda _: [], targets, (GATEWAY,), runs=1)


class _Trial:
    """A lake, which servers take up one after another."""

    def __init__(self, binary: Path, events: Path, scratch: Path) -> None:
        self._binary, self.events, self._scratch = binary, events, scratch
        self.lake, self._config = scratch / "lake", scratch / "flightgate.yaml"
        self.lake.mkdir()
        settings = {
            "sources": {"lake": {"url": str(self.lake), "writable": True}},
            "limits": {"memory": f"{LIMIT >> 20}MiB", "query_time": "5s"},
        }
        self._config.write_text(json.dumps(settings))
        self._usages: list[Usage] = []
        self.seconds, self.cpu_seconds = 0.0, 0.0

    @contextmanager
    def serving(self) -> Iterator[Gateway]:
        args = ("serve", "--config", self._config, "--state", self._scratch / "state")
        process = launch(*args, log=self._scratch / "log", binary=self._binary)
        with sampled(process.pid) as usage, attached(process) as gateway:
            self._usages.append(usage)
            yield gateway

    @contextmanager
    def timed(self) -> Iterator[None]:
        began, before = time.perf_counter(), self._usages[-1].cpu_seconds()
        yield
        self.seconds = time.perf_counter() - began
        self.cpu_seconds = self._usages[-1].cpu_seconds() - before

    def peak_bytes(self) -> int:
        return max(usage.peak_bytes() for usage in self._usages)

    def deliver(self, name: str, rows: str) -> None:
        """Add a file to the table `events`, all at once."""
        staged, target = self._scratch / name, self.lake / "events" / name
        target.parent.mkdir(exist_ok=True)
        with open_duckdb() as database:
            database.execute(f"COPY ({rows}) TO {literal(staged)}")
        staged.rename(target)

    def check(self, gateway: Gateway, tables: int) -> None:
        if gateway.column("SELECT 1") != [1]:
            raise ValueError("SELECT 1 has another answer")
        totals = "SELECT day, count(*), sum(id), sum(amount), sum(strlen(note)) FROM {} GROUP BY 1"
        with open_duckdb() as database:
            answer = Answer(database, totals.format(literal(self.events)), any_rows=False)
            for n in range(tables):
                files = f"read_parquet({literal(self.lake / f't{n}' / 'day=*' / '*.parquet')})"
                answer.check(iter(stream(database, totals.format(files))))


def _start_streams(trial: _Trial, gateway: Gateway) -> None:
    trial.deliver("none.parquet", f"FROM {literal(trial.events)} LIMIT 0")
    with gateway.connect() as client:
        for n in range(STREAM_COUNT):
            run(client, f"CREATE TABLE t{n} PARTITIONED BY (day) AS FROM events")
            run(client, f"CREATE STREAM s{n} INTO t{n} AS FROM events")
    trial.deliver("day.parquet", f"FROM {literal(trial.events)}")


def _await_streams(trial: _Trial, gateway: Gateway, count: int) -> None:
    """A batch is committed before its stream lists it as the last."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with gateway.connect() as client, client.cursor() as cursor:
        while time.monotonic() < deadline:
            cursor.execute("SHOW STREAMS")
            streams = cursor.fetch_arrow_table().to_pylist()
            if errors := [each["last_error"] for each in streams if each["last_error"]]:
                raise ValueError(errors[0])
            if sum(each["rows_output"] == ROWS for each in streams) >= count:
                return
            time.sleep(0.5)
    raise TimeoutError("the streams are still at work")


def _streams(trial: _Trial) -> None:
    with trial.serving() as gateway:
        _start_streams(trial, gateway)
        with trial.timed():
            _await_streams(trial, gateway, STREAM_COUNT)
        trial.check(gateway, STREAM_COUNT)


def _restart(trial: _Trial) -> None:
    """The server is killed once every stream has begun its batch, and all resume at once."""
    with trial.serving() as gateway:
        _start_streams(trial, gateway)
        time.sleep(1.5)
        gateway.process.kill()
    with trial.serving() as gateway:
        with trial.timed():
            _await_streams(trial, gateway, STREAM_COUNT)
        trial.check(gateway, STREAM_COUNT)


def _tables(trial: _Trial) -> None:
    trial.deliver("day.parquet", f"FROM {literal(trial.events)}")
    with trial.serving() as gateway, ExitStack() as stack:
        clients = [stack.enter_context(gateway.connect()) for _ in range(TABLE_COUNT)]
        sql = [f"CREATE TABLE t{n} PARTITIONED BY (day) AS FROM events" for n in range(TABLE_COUNT)]
        with trial.timed(), ThreadPoolExecutor(TABLE_COUNT) as threads:
            list(threads.map(run, clients, sql))
        trial.check(gateway, TABLE_COUNT)


_CASES: dict[str, Callable[[_Trial], None]] = {
    f"{STREAM_COUNT} streams": _streams,
    f"{STREAM_COUNT} streams at a restart": _restart,
    f"{TABLE_COUNT} new tables": _tables,
}
BUDGET = tuple(map(_workload, _CASES))


def _score(workload: Workload, binary: Path, events: Path, runs: int) -> Score | str:
    trials = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            trials.append(trial := _Trial(binary, events, Path(scratch)))
            try:
                _CASES[workload.name.removeprefix("B1 ")](trial)
            except Exception as error:  # any failure goes in the table
                return f"{trial.peak_bytes() / 1e6:,.0f} MB: {error}"
    peak = max(trial.peak_bytes() for trial in trials)
    return Score(
        runs,
        statistics.median(trial.seconds for trial in trials),
        statistics.mean(trial.cpu_seconds for trial in trials),
        peak,
        {OVER_LIMIT: peak / LIMIT},
    )


def measure_budget(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    events = workload.dataset.folder(data) / FILE
    return {name: _score(workload, binary, events, runs) for name, binary in lineup.items()}
