"""B2: statements that would crash DuckDB or outrun its limits, alone and eight at once."""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from adbc_driver_manager import Error

from tests.harness import Gateway, running

from .contestants import GATEWAY, Lineup
from .datasets import Dataset, literal, open_duckdb
from .servers import batches
from .targets import Score, at_most
from .usage import sampled
from .workloads import Workload

LIMIT, QUERY_SECONDS, CROWD, ROWS = 1 << 30, 5, 8, 4096
OVER_LIMIT = "peak over limits.memory"
CLEAN_ENDS = ("(limits.memory)", "(limits.query_memory)", "(limits.query_time)", "ended abruptly")

_ALIASES = ", ".join(
    f"CASE WHEN a{n} > 0 THEN a{n} + 1 ELSE a{n} - 1 END AS a{n + 1}" for n in range(16)
)
_NESTED = "(repeat('[', 100000) || repeat(']', 100000))::JSON::VARIANT"
# Each gives ROWS rows if it succeeds.
_STATEMENTS = {
    "deep value": f"SELECT variant_typeof({_NESTED}) FROM t",
    "long text in every row": "SELECT id, text FROM t, long",
    "long list in every row": "SELECT id, (SELECT list(id) FROM million) FROM t",
    "doubled text": "SELECT len(list_reduce(range(40)::TEXT[], lambda s, _: s || s, id::TEXT))"
    " FROM t",
    "large constant": "SELECT len(range(1000 * 1000 * 1000)) FROM t",
    "endless binding": f"SELECT id AS a0, {_ALIASES} FROM t",
    "sort": f"SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY repeat(md5(id::TEXT), 9)) n"
    f" FROM million) GROUP BY n % {ROWS}",
}


def _make_tables(_data: Path, out: Path) -> None:
    with open_duckdb() as database:
        for name, rows in {
            "t": f"FROM range({ROWS}) t(id)",
            "million": "FROM range(1000000) t(id)",
            "long": "SELECT repeat('x', 5000000) AS text",
        }.items():
            database.execute(f"COPY ({rows}) TO {literal(out / f'{name}.parquet')}")


RUNAWAYS = tuple(
    Workload(
        f"B2 {name}",
        Dataset("runaways", _make_tables),
        lambda _: [],
        (at_most(OVER_LIMIT, 1.3, None),),
        (GATEWAY,),
        runs=1,
    )
    for name in _STATEMENTS
)


def _outcome(gateway: Gateway, sql: str) -> str:
    with gateway.connect() as client:
        try:
            rows = sum(batch.num_rows for batch in batches(client, sql))
        except (Error, OSError, ValueError) as error:
            for end in CLEAN_ENDS:
                if end in str(error):
                    return end
            raise
    if rows != ROWS:
        raise ValueError(f"{rows} rows")
    return "every row"


def _score(name: str, binary: Path, lake: Path, scratch: Path) -> Score:
    config, sql = scratch / "flightgate.yaml", _STATEMENTS[name]
    limits = {"memory": f"{LIMIT >> 20}MiB", "query_time": f"{QUERY_SECONDS}s"}
    config.write_text(json.dumps({"limits": limits}))
    serving = running(
        "serve",
        lake,
        "--config",
        config,
        state=scratch / "state",
        log=scratch / "log",
        binary=binary,
    )
    with serving as gateway, sampled(gateway.process.pid) as usage:
        seconds = []
        for clients in 1, CROWD:
            began = time.perf_counter()
            with ThreadPoolExecutor(clients) as threads:
                ends = list(threads.map(partial(_outcome, gateway), [sql] * clients))
            seconds.append(time.perf_counter() - began)
            if gateway.column("SELECT 1") != [1]:
                raise ValueError("SELECT 1 has another answer")
            print(f"{name}: {usage.peak_bytes() / 1e6:,.0f} MB, {sorted(ends)}", file=sys.stderr)
        peak = usage.peak_bytes()
        return Score(1, seconds[0], usage.cpu_seconds(), peak, {OVER_LIMIT: peak / LIMIT})


def measure_runaways(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    scores: dict[str, Score | str] = {}
    lake, name = workload.dataset.folder(data), workload.name.removeprefix("B2 ")
    for who, binary in lineup.items():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                scores[who] = _score(name, binary, lake, Path(scratch))
            except Exception as error:  # any failure goes in the table
                scores[who] = str(error)
    return scores
