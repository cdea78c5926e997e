"""The SQL of streams over a file table, as a user meets it."""

import json
from contextlib import contextmanager

import pyarrow.flight as flight
import pytest

from tests.harness import run, running
from tests.lake.files import fails, fetch, files_read, rows, write


def status(connection, name):
    with connection.cursor() as cursor:
        cursor.execute("SHOW STREAMS")
        return next(row for row in cursor.fetch_arrow_table().to_pylist() if row["name"] == name)


class Lake:
    def __init__(self, folder):
        self.path, self.state, self.files = folder / "lake", folder / "state", 0
        write(self.path / "kinds.parquet", kind=["a", "b"], label=["A", "B"])
        self.add(1, 1, 2)
        self.add(2, 3, 4)

    def add(self, day, *ids):
        self.files += 1
        name = self.path / f"events/day={day}/{self.files}.parquet"
        write(name, id=list(ids), kind=["ab"[n % 2] for n in ids])

    @contextmanager
    def served(self):
        with (
            running("serve", self.path, "--writable", "lake", state=self.state) as gateway,
            gateway.connect() as connection,
        ):
            self.url = gateway.url
            yield connection


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Lake(tmp_path_factory.mktemp("shared")).served() as connection:
        run(connection, "CREATE STREAM plain AS FROM events")
        yield connection


def test_a_batch_is_the_same_until_committed_across_restarts(lake):
    first = [(0, '{"files":0}', '{"files":2}')]
    with lake.served() as db:
        run(db, "CREATE STREAM billing AS SELECT id, day FROM lake.events WHERE id <> 2")
        assert run(db, "CALL begin_batch('billing')") == first
        lake.add(3, 5)
        assert run(db, "CALL begin_batch(?)", "billing") == first
    with lake.served() as db:
        assert run(db, "CALL begin_batch('BILLING')") == first
        assert rows(db, "FROM read_batch('billing', 0) ORDER BY id") == [(1, 1), (3, 2), (4, 2)]
        assert files_read(db, "FROM read_batch('billing', 0) WHERE day = 2") == 1
        with db.cursor() as cursor:
            assert len(cursor.adbc_execute_partitions("FROM read_batch('billing', 0)")[0]) == 2
        assert status(db, "billing")["backlog"] == 3
        run(db, "CALL commit_batch('billing', 0)")
        run(db, "CALL commit_batch(?, ?)", "billing", 0)
        fails(db, "FROM read_batch('billing', 0)", "batch 0 is committed")
        fails(db, "CALL commit_batch('billing', 1)", "batch 1 has not begun")
    with lake.served() as db:
        assert run(db, "CALL begin_batch('billing')")[0][0] == 1
        assert run(db, "FROM read_batch('billing', ?) WHERE id > ?", 1, 0) == [(5, 3)]
        assert run(db, "SELECT day FROM read_batch(?, ?)", "billing", 1) == [(3,)]
        run(db, "CALL commit_batch('billing', 1)")
        assert run(db, "CALL begin_batch('billing')") == []
        shown = status(db, "billing")
        assert [shown[key] for key in ("last_batch", "rows_output", "backlog")] == [1, 4, 0]
        assert shown["last_error"] is None
        run(db, "DROP STREAM billing")
        fails(db, "CALL begin_batch('billing')", "does not exist")
        assert run(db, "SHOW STREAMS") == []


def test_joined_tables_are_read_as_of_each_call(lake):
    with lake.served() as db:
        run(db, "CREATE TABLE labels AS FROM kinds")
        run(db, "CREATE VIEW recent AS FROM events WHERE id > 0")
        run(
            db,
            "CREATE STREAM s WITH (start = 'latest') AS WITH l AS (FROM labels)"
            " SELECT id, label FROM recent LEFT JOIN l USING (kind)",
        )
        assert run(db, "CALL begin_batch('s')") == []
        lake.add(2, 6)
        run(db, "CALL begin_batch('s')")
        assert rows(db, "FROM read_batch('s', 0)") == [(6, "A")]
        run(db, "INSERT OVERWRITE labels VALUES ('a', 'new')")
        assert rows(db, "FROM read_batch('s', 0)") == [(6, "new")]
        whole = "SELECT count(*) FROM read_batch('s', 0) b JOIN events e ON e.id < b.id"
        assert rows(db, whole) == [(4,)]
        run(db, "CREATE OR REPLACE VIEW recent AS SELECT DISTINCT * FROM events")
        fails(db, "FROM read_batch('s', 0)", "DISTINCT")


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT count(*) FROM events", "the aggregate count"),
        ("SELECT geomean(id) FROM events", "the aggregate geomean"),
        ("SELECT (SELECT sum(e.id)) FROM events e", "an aggregate"),
        ("FROM (SELECT (SELECT max(id) FROM kinds LIMIT 1) FROM events)", "an aggregate"),
        ("SELECT kind FROM events GROUP BY ALL", "GROUP BY"),
        ("SELECT DISTINCT kind FROM events", "DISTINCT"),
        ("FROM events ORDER BY id", "ORDER BY"),
        ("FROM (FROM events LIMIT 1)", "LIMIT"),
        ("SELECT row_number() OVER () FROM events", "window"),
        ("FROM events a JOIN events b USING (id)", "self-join"),
        ("WITH e AS (FROM events) FROM e, e f", "self-join"),
        ("FROM events WHERE id = (SELECT max(id) FROM events)", "max"),
        ("FROM events FULL JOIN kinds USING (kind)", "FULL join"),
        ("FROM events RIGHT JOIN kinds USING (kind)", "RIGHT join"),
        ("FROM events POSITIONAL JOIN kinds", "POSITIONAL"),
        ("SELECT id FROM events UNION ALL SELECT 1", "UNION"),
        ("FROM events USING SAMPLE 1 ROWS", "sample"),
        ("FROM range(3)", "file table or a Kafka topic"),
        ("FROM read_batch('plain', 0)", "another stream"),
    ],
)
def test_a_query_that_needs_state_is_refused(shared, query, reason):
    fails(shared, f"CREATE STREAM refused AS {query}", reason)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT unnest([id, -id]) FROM events WHERE id = 1", [-1, 1]),
        ("SELECT id FROM events WHERE kind = (SELECT max(kind) FROM kinds)", [1, 3]),
        ("SELECT lake.main.events.id FROM lake.events SEMI JOIN kinds USING (kind)", [1, 2, 3, 4]),
        ("SELECT (SELECT count(*) FROM kinds k WHERE k.kind < e.kind) FROM events e", [0, 0, 1, 1]),
        ("SELECT _metadata.file_name FROM events WHERE id = 3", ["2.parquet"]),
        ("SELECT id FROM read_parquet('events/day=2/*.parquet') -- a comment", [3, 4]),
        ("SELECT array_to_string([id], ',') FROM events WHERE day = 1", ["1", "2"]),
    ],
)
def test_a_query_without_state_is_taken(shared, query, expected):
    run(shared, "DROP STREAM IF EXISTS taken")
    run(shared, f"CREATE STREAM taken AS {query}")
    run(shared, "CALL begin_batch('taken')")
    assert fetch(shared, "FROM read_batch('taken', 0) ORDER BY 1")[0].to_pylist() == expected


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("CREATE STREAM plain AS FROM events", "already exists"),
        ("CREATE STREAM s WITH (start = 'now') AS FROM events", "'earliest' or 'latest'"),
        ("CREATE STREAM s WITH (max_files = 0) AS FROM events", "above zero"),
        ("CREATE STREAM s WITH (maxfiles = 1) AS FROM events", "max_files"),
        ("CREATE STREAM s WITH (source = 'kinds') AS FROM events", "names no file table"),
        ("CREATE STREAM s INTO events AS FROM events", "the table that it reads"),
        ("CREATE STREAM s INTO events AS FROM 'events/*/*.parquet'", "the table that it reads"),
        ("SELECT (SELECT sum(f.id)) FROM follow('plain') f", "needs state"),
        (f"CREATE STREAM {'s' * 81} AS FROM events", "80 bytes"),
        ("ALTER STREAM plain SET (start = 'latest')", "fixed"),
        ("CALL commit_batch('plain', 1.5)", "batch_id"),
        ("CALL begin_batch()", "CALL begin_batch('stream')"),
        ("CALL begin_batch('../key')", "does not exist"),
        ("CALL run_stream('plain')", "no table"),
        ("FROM read_batch('plain', 9)", "has not begun"),
        ("SELECT count(*) FROM follow('plain')", "needs state"),
        ("CREATE TABLE t AS FROM follow('plain')", "never ends"),
        ("EXPLAIN ANALYZE FROM follow('plain')", "never ends"),
    ],
)
def test_mistakes_are_named(shared, sql, words):
    fails(shared, sql, words)


@contextmanager
def followed(lake, sql):
    with flight.connect(lake.url) as client:
        reader = client.do_get(flight.Ticket(sql))
        yield reader
        reader.cancel()


def next_epoch(reader):
    ids = []
    while (chunk := reader.read_chunk()).app_metadata is None:
        ids += zip(chunk.data["id"].to_pylist(), chunk.data["_epoch"].to_pylist(), strict=True)
    epoch = json.loads(chunk.app_metadata.to_pybytes())["epoch"]
    assert {mark for _, mark in ids} <= {epoch}
    return epoch, sorted(n for n, _ in ids)


def test_follow_resumes_after_the_last_acknowledged_epoch(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s WITH (interval = '20ms') AS FROM events")
        with followed(lake, "FROM follow('s') WHERE id % 4 <> 0") as reader:
            assert next_epoch(reader) == (0, [1, 2, 3])
            lake.add(7, 5)
            assert next_epoch(reader) == (1, [5])
            run(db, "CALL commit_batch('s', 0)")
            assert status(db, "s")["state"] == "followed"
            with followed(lake, "FROM follow('s')") as second:
                assert next_epoch(second) == (1, [5])
                with pytest.raises(flight.FlightError, match="another client"):
                    reader.read_chunk()
    lake.add(7, 6)
    with lake.served() as db:
        marked = "SELECT id, _epoch, _closed FROM follow('s', markers = true) LIMIT 4"
        assert run(db, marked) == [(5, 1, False), (None, 1, True), (6, 2, False), (None, 2, True)]
        run(db, "CALL commit_batch('s', 2)")
        assert run(db, "CALL begin_batch('s')") == []


def test_follow_ends_with_an_error_when_the_server_stops(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s AS FROM events")
        client = flight.connect(lake.url)
        reader = client.do_get(flight.Ticket("FROM follow('s')"))
        next_epoch(reader)
    with client, pytest.raises(flight.FlightUnavailableError, match="shutting down"):
        reader.read_chunk()


def test_once_writes_what_is_available_in_rations(lake):
    with lake.served() as db:
        create = "CREATE STREAM s WITH (trigger = 'once', max_files = 1) INTO clean AS FROM events"
        run(db, create + " WHERE id > 1")
        assert status(db, "s")["last_batch"] == 1
        lake.add(3, 5, 6)
        assert rows(db, "SELECT id FROM clean ORDER BY id") == [(2,), (3,), (4,)]
        assert run(db, "CALL run_stream('s')") == [(2,)]
        assert run(db, "CALL run_stream('s')") == [(0,)]
        assert rows(db, "SELECT count(*) FROM clean") == [(5,)]
        fails(db, "CALL begin_batch('s')", "writes INTO")


def test_damaged_logs_are_reported_and_never_start_over(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s WITH (max_files = 1) AS FROM events")
        run(db, "CALL begin_batch('s')")
        run(db, "CALL commit_batch('s', 0)")
    offsets = lake.state / "streams/s/offsets"
    offsets.write_bytes(offsets.read_bytes() + b'1234abcd {"batch":1,"en')
    with lake.served() as db:
        assert run(db, "CALL begin_batch('s')") == [(1, '{"files":1}', '{"files":2}')]
    offsets.write_bytes(offsets.read_bytes().replace(b'"files":1', b'"files":0'))
    with lake.served() as db:
        fails(db, "CALL begin_batch('s')", "offsets is damaged at line 3", "DROP STREAM")
        assert status(db, "s")["state"] == "damaged"
        run(db, "DROP STREAM s")
        assert run(db, "SHOW STREAMS") == []
