"""A row's values go to the client that asked, and nowhere else."""

import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.harness import eventually, serving

from .files import write_table

SECRET, NUMBER = "hunter2", "4111111111111111"

SOURCES = """
sources:
  lake:
    url: lake
    writable: true
    tables: {typed: {schema: "id INTEGER, qty INTEGER"}}
  app: {url: "sqlite:app.db", writable: true}
"""


@pytest.fixture
def folder(folder):
    write_table(folder / "lake", "people", who=[SECRET], card=[int(NUMBER)])
    partition = folder / "lake" / "typed" / f"owner={SECRET}"
    partition.mkdir(parents=True)
    (partition / "a.csv").write_text(f"id,qty\n1,5\n2,{SECRET}\n")
    (partition / "notes.md").write_text("skipped")
    with closing(sqlite3.connect(folder / "app.db")) as db:
        db.execute("CREATE TABLE short (who TEXT CHECK (length(who) < 3), n INTEGER)")
    return folder


def failure(site, sql, token=None):
    with pytest.raises((flight.FlightError, pa.ArrowException)) as caught:
        site.column(sql, token)
    return str(caught.value)


def test_failed_queries_log_their_code_and_place(folder):
    with serving(folder, SOURCES, "--log-level", "debug") as site:
        for sql, value, place in [
            ("SELECT qty FROM typed", SECRET, 'a.csv", line 3'),
            ("SELECT strptime(who, '%Y') FROM people", SECRET, "Invalid Input Error"),
            ("SELECT card::INTEGER FROM people", NUMBER, "Conversion Error"),
            ("SELECT error(who) FROM people", SECRET, "Invalid Input Error"),
            ("SELECT who::JSON FROM people", SECRET, "Error"),
            ("INSERT INTO app.short (who) SELECT who FROM people", "CHECK", "short"),
            (f"SELECT $${SECRET}$$::INT, e'{SECRET}', {NUMBER} -- {SECRET}", SECRET, "Error"),
        ]:
            before = len(site.logged("query"))
            assert value in failure(site, sql)
            eventually(lambda before=before: len(site.logged("query")) > before)
            line = site.logged("query")[-1]
            assert line["outcome"] != "OK"
            assert place in line["error"]
        metrics = site.ask("/metrics").text
    for value in SECRET, NUMBER:
        assert value not in site.log.read_text() + metrics


def test_a_failing_stream_logs_no_row(folder):
    with serving(folder, SOURCES) as site:
        site.column("CREATE STREAM s INTO lake.main.years AS SELECT who::INT AS n FROM people")
        eventually(lambda: any("stream" in line and "error" in line for line in site.logged("")))
    assert SECRET not in site.log.read_text()


def test_an_admin_under_a_mask_sees_no_values_in_the_queries_of_others(folder):
    access = """
users:
  ann: {token: ann, roles: [whole]}
  root: {token: root, roles: [whole]}
  ops: {token: ops, roles: [masked]}
roles:
  whole: [{admin: "*"}]
  masked: [{admin: "*"}, {read: lake.main.people, mask: {who: "'hidden'"}}]
"""
    listing = "SELECT [sql, error] FROM system.queries WHERE state = 'failed'"
    with serving(folder, SOURCES + access) as site:
        failure(site, f"SELECT error(who) FROM people WHERE who = '{SECRET}'", "ann")
        eventually(lambda: site.column(listing, "ann"))
        for user, sees in ("ann", True), ("root", True), ("ops", False):
            [texts] = site.column(listing, user)
            assert [SECRET in text for text in texts] == [sees, sees]
