"""A stream that cannot be sure stops, and says why and since when."""

import shutil
from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest

from tests.harness import eventually, run
from tests.lake.files import fails, write
from tests.lake.test_streaming import Lake, status


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


def ids(db, table):
    return [n for (n,) in run(db, f"SELECT id FROM {table} ORDER BY id")]


def shown(db, name, *columns):
    found = status(db, name)
    return [found[column] for column in columns]


def compact(folder):
    parts = sorted(folder.glob("*.parquet"))
    merged = pq.read_table(parts, partitioning=None).sort_by([("id", "descending")])
    pq.write_table(merged, folder / "merged.parquet", compression="zstd")
    for part in parts:
        part.unlink()


def test_a_compaction_by_another_tool_stops_the_stream(lake):
    lake.add(1, 5)
    with lake.served() as db:
        run(db, "CREATE STREAM s WITH (trigger = 'once') INTO copied AS FROM events")
        before = datetime.now(UTC)
        compact(lake.path / "events/day=1")
        lake.add(2, 6)
        fails(db, "CALL run_stream('s')", "DataLoss", "merged.parquet", "compaction", "'skip'")
        failing = shown(db, "s", "state", "failing_since", "last_error")
        assert failing[0] == "failing"
        assert before <= failing[1] <= datetime.now(UTC)
        assert "merged.parquet" in failing[2]
    with lake.served() as db:
        assert shown(db, "s", "state", "failing_since", "last_error") == failing
        assert ids(db, "copied") == [1, 2, 3, 4, 5]
        run(db, "ALTER STREAM s SET (on_data_loss = 'skip')")
        run(db, "CALL run_stream('s')")
        assert ids(db, "copied") == [1, 2, 3, 4, 5, 6]
    with lake.served() as db:
        assert shown(db, "s", "state", "failing_since", "skipped") == ["idle", None, 1]
        assert "merged.parquet" in status(db, "s")["last_error"]


def test_files_that_are_skipped_or_wait_are_shown(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s AS FROM events")
        assert shown(db, "s", "backlog", "warnings") == [2, None]
        folder = lake.path / "events/day=1"
        write(folder / "_draft.parquet", id=[7], kind=["a"])
        (folder / "half.parquet").write_bytes(b"PAR1")
        backlog, warnings = shown(db, "s", "backlog", "warnings")
        assert backlog == 2
        assert 'skipped "events/day=1/_draft.parquet"' in warnings
        assert 'waiting for "events/day=1/half.parquet"' in warnings
        (folder / "_draft.parquet").rename(folder / "half.parquet")
        assert shown(db, "s", "backlog", "warnings") == [3, None]


def test_files_that_are_deleted_once_read_stop_nothing(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s WITH (trigger = 'once') INTO copied AS FROM events")
        for n in range(5, 9):
            for done in lake.path.glob("events/*/*.parquet"):
                done.unlink()
            assert run(db, "CALL run_stream('s')") == [(0,)]
            lake.add(1, n)
            run(db, "CALL run_stream('s')")
        assert ids(db, "copied") == list(range(1, 9))
        assert shown(db, "s", "state", "skipped", "last_error") == ["idle", 0, None]


@pytest.mark.parametrize("watched", [False, True])
def test_the_advice_after_an_overwrite_loses_no_row(lake, watched):
    with lake.served() as db:
        run(db, "CREATE TABLE t AS SELECT 1 AS id")
        for name in "advised", "skipping":
            run(db, f"CREATE STREAM {name} WITH (trigger = 'once') INTO of_{name} AS FROM t")
        run(db, "INSERT INTO t VALUES (2)")
        if watched:  # so the streams find the second file, but do not read it
            run(db, "SHOW STREAMS")
        run(db, "INSERT OVERWRITE t SELECT * FROM t")
        run(db, "INSERT INTO t VALUES (3)")
        fails(db, "CALL run_stream('advised')", "on_data_loss = 'repeat'")
        assert "'skip'" not in status(db, "advised")["last_error"]
        run(db, "ALTER STREAM advised SET (on_data_loss = 'repeat')")
        run(db, "CALL run_stream('advised')")
        assert ids(db, "of_advised") == [1, 1, 2, 3]

        run(db, "ALTER STREAM skipping SET (on_data_loss = 'skip')")
        run(db, "CALL run_stream('skipping')")
        assert ids(db, "of_skipping") == [1, 3]
        assert shown(db, "skipping", "state", "skipped") == ["idle", 1 + watched]
        assert "as on_data_loss allows" in status(db, "skipping")["last_error"]


@pytest.mark.parametrize("source", ["events", "read_parquet('events/*/*.parquet')"])
def test_a_source_folder_that_has_gone(lake, tmp_path, source):
    with lake.served() as db:
        query = f"SELECT id FROM {source}"
        run(db, f"CREATE STREAM s WITH (interval = '20ms') INTO copied AS {query}")
        run(db, f"CREATE STREAM c WITH (on_data_loss = 'skip') AS {query}")
        eventually(lambda: ids(db, "copied") == [1, 2, 3, 4])
        (lake.path / "events").rename(tmp_path / "away")
        fails(db, "CALL begin_batch('c')", "events")
        assert [status(db, name)["state"] for name in "sc"] == ["failing", "failing"]
        assert "has gone" in status(db, "s")["last_error"]
        since = status(db, "s")["failing_since"]
    with lake.served() as db:
        assert shown(db, "s", "state", "failing_since") == ["failing", since]
        (tmp_path / "away").rename(lake.path / "events")
        lake.add(3, 5)
        eventually(lambda: status(db, "s")["state"] == "running" and len(ids(db, "copied")) > 4)
        assert ids(db, "copied") == [1, 2, 3, 4, 5]
        assert shown(db, "s", "failing_since", "last_error") == [None, None]


def test_a_served_folder_that_has_gone(lake, tmp_path):
    with lake.served() as db:
        run(db, "CREATE STREAM s AS FROM events")
        assert status(db, "s")["state"] == "idle"
        lake.path.rename(tmp_path / "away")
        assert status(db, "s")["state"] == "failing"
        (tmp_path / "away").rename(lake.path)
        assert status(db, "s")["state"] == "idle"


def test_a_sink_that_has_lost_its_rows(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s WITH (trigger = 'once') INTO copied AS FROM events")
        shutil.rmtree(lake.path / "copied")
        run(db, "CREATE TABLE copied AS FROM events LIMIT 0")
        lake.add(3, 5)
        fails(db, "CALL run_stream('s')", "no longer holds batch 0")
        assert status(db, "s")["state"] == "failing"
        assert ids(db, "copied") == []


def test_a_sink_may_be_overwritten(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s WITH (trigger = 'once') INTO copied AS FROM events")
        run(db, "INSERT OVERWRITE copied FROM copied WHERE id > 2")
        lake.add(3, 5)
        run(db, "CALL run_stream('s')")
        assert ids(db, "copied") == [3, 4, 5]


def test_a_failing_batch_shows_but_a_mistaken_call_does_not(lake):
    write(lake.path / "words/a.parquet", id=["x"])
    with lake.served() as db:
        run(db, "CREATE STREAM s AS SELECT id::INTEGER AS id FROM words")
        fails(db, "CALL commit_batch('s', 4)", "has not begun")
        assert shown(db, "s", "state", "last_error") == ["idle", None]
        run(db, "CALL begin_batch('s')")
        fails(db, "FROM read_batch('s', 0)", "'x'")
        assert status(db, "s")["state"] == "failing"


def test_a_filter_around_follow_keeps_the_closing_row(lake):
    with lake.served() as db:
        run(db, "CREATE STREAM s AS FROM events")
        marked = "SELECT id, _epoch, _closed FROM follow('s', markers = true) WHERE id = 3 LIMIT 2"
        assert run(db, marked) == [(3, 0, False), (None, 0, True)]
