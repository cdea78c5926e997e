"""What commit 7e03d0f stored still opens. make_fixture.py shows how it was written."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest
from adbc_driver_manager import Error

from tests.harness import eventually, flightgate, run, running

from .make_fixture import FIXTURE, add_event


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "project", copy_function=shutil.copy)


@contextmanager
def serving(project, user="ops"):
    config = project / "flightgate.yaml"
    with (
        running("serve", "--config", config, state=project / "state") as gateway,
        gateway.connect(f"token-of-{user}") as connection,
    ):
        yield connection


def ids(connection, table):
    return sorted(row[0] for row in run(connection, f"FROM {table}"))


def drain(connection, stream):
    batches = {}
    while begun := run(connection, f"CALL begin_batch('{stream}')"):
        number = begun[0][0]
        batches[number] = ids(connection, f"read_batch('{stream}', {number})")
        run(connection, f"CALL commit_batch('{stream}', {number})")
    return batches


def test_the_fixture_has_both_versions_of_the_journal():
    entries = FIXTURE.glob("lake/*/_*/*.json")
    assert {json.loads(entry.read_text())["version"] for entry in entries} == {1, 2}


def test_the_configuration_holds(project):
    checked = flightgate(
        "check", "--config", project / "flightgate.yaml", "--state", project / "state"
    )
    assert checked.returncode == 0, checked.stdout
    with serving(project, "ana") as ana:
        assert run(ana, "FROM sales ORDER BY id") == [(1, "hidden", "eu"), (3, "hidden", "eu")]
    assert (project / "state/key").read_bytes() == (FIXTURE / "state/key").read_bytes()


def test_tables_and_views_are_read_and_written(project):
    with serving(project) as ops:
        assert run(ops, "FROM sales ORDER BY id") == [
            (1, "a@x", "eu"),
            (3, "c@x", "eu"),
            (4, "d@x", "us"),
        ]
        assert run(ops, "SELECT sale FROM european ORDER BY sale") == [(1,), (3,)]
        assert ids(ops, "as_text") == ["1", "2", "3"]
        assert ids(ops, "unfilled") == []
        assert [row[1] for row in run(ops, "DESCRIBE unfilled")] == ["INTEGER", "DECIMAL(9,2)"]
        for table in "events", "copied", "joined", "app.copied":
            assert ids(ops, table) == [1, 2, 3]

        run(ops, "INSERT OVERWRITE sales PARTITION (region = 'eu') VALUES (5, 'e@x')")
        assert ids(ops, "sales") == [4, 5]
        run(ops, "DROP TABLE sales")
        assert not list(project.glob("lake/sales/**/*.parquet"))


def test_one_transaction_changes_tables_of_both_versions(project):
    with serving(project) as ops:
        run(ops, "BEGIN")
        run(ops, "DELETE FROM copied WHERE id = 1")
        run(ops, "UPDATE sales SET region = 'us' WHERE id = 1")
        run(ops, "ALTER TABLE unfilled ADD COLUMN note VARCHAR")
        run(ops, "ALTER TABLE sales RENAME TO sold")
        run(ops, "COMMIT")
        run(ops, "OPTIMIZE sold")
    with serving(project) as ops:
        assert ids(ops, "copied") == [2, 3]
        assert ids(ops, "sold WHERE region = 'us'") == [1, 4]
        assert run(ops, "DESCRIBE unfilled")[-1][0] == "note"


def test_a_client_resumes_with_its_open_batch(project):
    add_event(project, 4)
    with serving(project) as ops:
        assert drain(ops, "batches") == {1: [2], 2: [3], 3: [4]}
        run(ops, "INSERT INTO sales VALUES (5, 'e@x', 'us')")
        assert drain(ops, "of_sales") == {1: [5]}


def test_a_stream_notices_a_compaction_of_files_that_it_had_read(project):
    with serving(project) as ops:
        drain(ops, "batches")
        for part in list(project.glob("lake/events/*.csv")):
            part.unlink()
        (project / "lake/events/all.csv").write_text("id\n1\n2\n3\n")
        with pytest.raises(Error, match="compaction by another tool"):
            drain(ops, "batches")


def test_streams_into_tables_write_each_row_once(project):
    for last in 4, 5:  # the second start reads what the first added to the old logs
        add_event(project, last)
        with serving(project) as ops:
            for stream in "to_files", "to_database":
                run(ops, f"CALL run_stream('{stream}')")
            eventually(lambda last=last: last in ids(ops, "joined"))
            assert ids(ops, "copied") == ids(ops, "joined") == list(range(1, last + 1))
    with closing(sqlite3.connect(project / "app.db")) as db:
        assert db.execute("SELECT id FROM copied ORDER BY id").fetchall() == [
            (n,) for n in range(1, 6)
        ]
