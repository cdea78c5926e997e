"""Growth in the number of a table's files, and of the commits in its journal or Delta log."""

import io
import json
import shutil
import struct
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_manager.dbapi import Connection

from tests.harness import eventually, run

from .datasets import open_duckdb
from .growth import Case, Trial

COLUMNS = 10
IDLE_STREAMS, IDLE_SECONDS = 5, 2
INSERTS = 20  # in one run
_MARK = 0x1122334455667788
# Longer than the second after which a server starts to watch a table.
_WATCHED_AFTER = 2.5


@cache
def _template() -> bytes:
    row = {"id": [_MARK], **{f"c{n}": [n] for n in range(1, COLUMNS)}}
    out = io.BytesIO()
    pq.write_table(pa.table(row), out, compression="none", use_dictionary=False)
    return out.getvalue()


def _put(path: Path, key: int) -> None:
    """Write a file of one row, by patching its id into both the data and the statistics."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_template().replace(struct.pack("<q", _MARK), struct.pack("<q", key)))


def _name(key: int) -> str:
    return f"part-{key:07}.parquet"


def _flat(lake: Path, files: int) -> None:
    for key in range(files):
        _put(lake / "t" / _name(key), key)


def _partitioned(lake: Path, files: int) -> None:
    for key in range(files):
        _put(lake / "t" / f"k={key // 10}" / _name(key), key)


def _journaled(lake: Path, commits: int) -> None:
    """A table that the gateway created, as one-row inserts leave it."""
    _flat(lake, commits)
    schema, stream = pq.read_schema(io.BytesIO(_template())), io.BytesIO()
    pa.ipc.new_stream(stream, schema).close()
    record = {"created": True, "arrow_schema": b64encode(stream.getvalue()).decode()}
    journal = lake / "t" / "_flightgate"
    (journal / "staging").mkdir(parents=True)
    for key in range(commits):
        entry = {
            "version": 1,
            "operation": "append" if key else "create",
            "writer": f"w{key}",
            "time": "2024-01-01T00:00:00Z",
            "table": record,
            "added": [{"path": _name(key), "size": len(_template())}],
        }
        for number, step in enumerate(["prepare", "commit"], 2 * key + 1):
            (journal / f"{number}.json").write_text(json.dumps({**entry, "step": step}))


def _delta_commit(lake: Path, key: int) -> None:
    _put(lake / "t" / _name(key), key)
    bounds = {"numRecords": 1, "minValues": {"id": key}, "maxValues": {"id": key}}
    add = {"path": _name(key), "size": len(_template()), "stats": json.dumps(bounds)}
    actions: list[object] = [{"add": {**add, "partitionValues": {}, "dataChange": True}}]
    if key == 0:
        names = pq.read_schema(io.BytesIO(_template())).names
        fields = [{"name": name, "type": "long", "nullable": True} for name in names]
        schema = json.dumps({"type": "struct", "fields": fields})
        actions += [{"protocol": {"minReaderVersion": 1}}, {"metaData": {"schemaString": schema}}]
    log = lake / "t" / "_delta_log"
    log.mkdir(exist_ok=True)
    (log / ".next").write_text("\n".join(map(json.dumps, actions)))
    (log / ".next").rename(log / f"{key:020}.json")


def _delta(lake: Path, commits: int) -> None:
    """A log without checkpoints, which is the most that a reader must replay."""
    for key in range(commits):
        _delta_commit(lake, key)


Make = Callable[[Path, int], None]


def _check(rows: object, sql: str, ids: int) -> None:
    with open_duckdb() as database:
        database.execute(f"CREATE VIEW t AS SELECT range AS id FROM range({ids})")
        if rows != (expected := database.execute(sql).fetchall()):
            raise ValueError(f"{sql} gave {rows}, not {expected}")


def _kept(trial: Trial, make: Make) -> Path:
    return trial.kept(make.__name__.strip("_"), make)


def _serve_own(trial: Trial, make: Make) -> tuple[Path, Connection]:
    make(lake := trial.scratch / "lake", trial.size)
    return lake, trial.serve(f"lake={lake}", "--writable", "lake")


def _warm(make: Make, sql: str, trial: Trial) -> None:
    client = trial.serve(f"lake={_kept(trial, make)}")
    for _ in range(2):
        run(client, sql.format(n=0))
        time.sleep(_WATCHED_AFTER)
    run(client, sql.format(n=0))
    for n in range(1, trial.runs + 1):
        with trial.measured():
            rows = run(client, sql.format(n=n))
        _check(rows, sql.format(n=n), trial.size)


_TOTAL = "SELECT count(*), sum(id)::BIGINT FROM t"


def _first_read(make: Make, trial: Trial) -> None:
    client = trial.serve(f"lake={_kept(trial, make)}")
    run(client, "SELECT 1")
    for _ in range(trial.runs):
        with trial.measured():
            rows = run(client, _TOTAL)
        _check(rows, _TOTAL, trial.size)
        run(client, "REFRESH TABLE t")


def _insert(client: Connection, _: Path, key: int) -> None:
    run(client, f"INSERT INTO t (id) VALUES ({key})")


def _commit_to_delta(_: Connection, lake: Path, key: int) -> None:
    _delta_commit(lake, key)


Commit = Callable[[Connection, Path, int], None]


def _next_insert(make: Make, trial: Trial) -> None:
    lake, client = _serve_own(trial, make)
    key = trial.size
    for n in range(trial.runs + 1):
        with trial.measured() if n else nullcontext():
            for _ in range(INSERTS):
                _insert(client, lake, key)
                key += 1
    _check(run(client, _TOTAL), _TOTAL, key)


def _read_next(make: Make, commit: Commit, trial: Trial) -> None:
    lake, client = _serve_own(trial, make)
    for n in range(trial.runs + 1):
        commit(client, lake, key := trial.size + n)
        sql = f"SELECT id FROM t WHERE id >= {key}"
        with trial.measured() if n else nullcontext():
            rows = run(client, sql)
        _check(rows, sql, key + 1)


def _batch(client: Connection, stream: str) -> list[tuple[int, ...]]:
    batch = run(client, f"CALL begin_batch('{stream}')")[0][0]
    rows = run(client, f"FROM read_batch('{stream}', {batch})")
    run(client, f"CALL commit_batch('{stream}', {batch})")
    return sorted(rows)


def _stream_all(make: Make, trial: Trial) -> None:
    """Each stream starts at the first commit, and has all the others to follow."""
    make(lake := trial.scratch / "lake", 1)
    client = trial.serve(f"lake={lake}")
    for n in range(trial.runs):
        run(client, f"CREATE STREAM s{n} AS SELECT id FROM t")
        _batch(client, f"s{n}")
    known = {path.relative_to(lake) for path in lake.rglob("*")}
    source = _kept(trial, make)
    for path in sorted(source.rglob("*")):
        if path.is_file() and path.relative_to(source) not in known:
            shutil.copy(path, lake / path.relative_to(source))
    for n in range(trial.runs):
        with trial.measured():
            rows = _batch(client, f"s{n}")
        _check(rows, "FROM t WHERE id > 0 ORDER BY id", trial.size)


def _stream_next(make: Make, commit: Commit, trial: Trial) -> None:
    lake, client = _serve_own(trial, make)
    run(client, "CREATE STREAM s AS SELECT id FROM t")
    _batch(client, "s")
    for key in range(trial.size, trial.size + trial.runs):
        commit(client, lake, key)
        with trial.measured():
            rows = _batch(client, "s")
        _check(rows, f"FROM t WHERE id = {key}", key + 1)


def _idle(make: Make, trial: Trial) -> None:
    lake, client = _serve_own(trial, make)
    sinks = [f"sink{n}" for n in range(IDLE_STREAMS)]
    for sink in sinks:
        run(client, f"CREATE STREAM {sink} INTO lake.{sink} AS SELECT id FROM t")

    def delivered(rows: int) -> bool:
        with client.cursor() as cursor:
            cursor.execute("SHOW STREAMS")
            return set(cursor.fetch_arrow_table()["rows_output"].to_pylist()) == {rows}

    eventually(lambda: delivered(trial.size), 300)
    time.sleep(_WATCHED_AFTER)
    for _ in range(trial.runs):
        with trial.measured():
            time.sleep(IDLE_SECONDS)
    _put(lake / "t" / ".last", trial.size)
    (lake / "t" / ".last").rename(lake / "t" / _name(trial.size))
    eventually(lambda: delivered(trial.size + 1))
    for sink in sinks:
        _check(run(client, _TOTAL.replace("FROM t", f"FROM {sink}")), _TOTAL, trial.size + 1)


_NO_MATCH = "SELECT count(*) FROM t WHERE id = -2 - {n}"
_BOUNDS = "SELECT count(*) + {n}, min(id), max(id) FROM t"
_TOP = "SELECT id FROM t ORDER BY id DESC LIMIT {n} + 5"

CASES = (
    Case("files: no match", 10_000, partial(_warm, _flat, _NO_MATCH), runs=20),
    Case("files in partitions: no match", 10_000, partial(_warm, _partitioned, _NO_MATCH), runs=20),
    Case("files: count and bounds", 10_000, partial(_warm, _flat, _BOUNDS), runs=20),
    Case("files: top rows", 10_000, partial(_warm, _flat, _TOP), runs=20),
    Case("files: five idle streams", 1_000, partial(_idle, _flat), runs=3),
    Case("files: 20 inserts", 1_000, partial(_next_insert, _flat)),
    Case("journal: 20 inserts", 1_000, partial(_next_insert, _journaled)),
    Case("journal: first read", 1_000, partial(_first_read, _journaled)),
    Case("journal: read a commit", 1_000, partial(_read_next, _journaled, _insert), runs=10),
    Case("journal: stream all", 1_000, partial(_stream_all, _journaled), runs=2),
    Case("journal: stream a commit", 1_000, partial(_stream_next, _journaled, _insert), runs=10),
    Case("Delta: first read", 1_000, partial(_first_read, _delta)),
    Case("Delta: read a commit", 1_000, partial(_read_next, _delta, _commit_to_delta), runs=10),
    Case("Delta: stream all", 1_000, partial(_stream_all, _delta), runs=2),
    Case("Delta: stream a commit", 1_000, partial(_stream_next, _delta, _commit_to_delta), runs=10),
)
