"""OPTIMIZE keeps the rows, and queries and streams go on over it. Changed rows stop a stream."""

import os
from contextlib import ExitStack
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import flight, fs

from tests.harness import empty_bucket, run, running

from .files import fails
from .test_streaming import status
from .test_writes import as_update


class Site:
    """A source, and a gateway that writes it."""

    def __init__(self, location, files, folder):
        self.location, self.files, self.folder, self.names = location, files, folder, count()
        self.stack = ExitStack()

    def restart(self):
        self.stack.close()
        arguments = ("serve", f"lake={self.location}", "--writable=lake")
        self.gateway = self.stack.enter_context(running(*arguments, state=self.folder / "state"))
        self.db = self.stack.enter_context(self.gateway.connect())

    def under(self, folder):
        everything = fs.FileSelector(folder, allow_not_found=True, recursive=True)
        return sorted(f.path for f in self.files.get_file_info(everything) if f.is_file)


class Table:
    """A table of (id, day), and a stream of the same name."""

    def __init__(self, site, options=""):
        self.site, self.name = site, f"t{next(site.names)}"
        self.run(f"CREATE TABLE @ (id BIGINT, day INTEGER) PARTITIONED BY (day) {options}")

    def run(self, sql):
        return run(self.site.db, self.spelt(sql))

    def optimize(self, clauses=""):
        return as_update(self.site.db, f"OPTIMIZE {self.name} {clauses}")

    def spelt(self, sql):
        return sql.replace("@", self.name)

    def add(self, *ids, day=1):
        for n in ids:
            self.run(f"INSERT INTO @ VALUES ({n}, {day})")

    def put(self, name, *ids, day="1"):
        """Adds a file as another tool would."""
        self.site.files.create_dir(f"{self.name}/day={day}")
        rows = pa.table({"id": ids})
        pq.write_table(rows, f"{self.name}/day={day}/{name}.parquet", filesystem=self.site.files)

    def paths(self):
        return [path for path in self.site.under(self.name) if path.endswith(".parquet")]

    def stored(self):
        files = [pq.ParquetFile(path, filesystem=self.site.files) for path in self.paths()]
        return [file.read()["id"].to_pylist() for file in files]

    def expire(self):
        retired = self.site.under(f"{self.name}/_flightgate/retired")
        assert retired
        for path in retired:
            self.site.files.delete_file(path)

    def stream(self, options="", query="FROM @"):
        self.run(f"CREATE STREAM s_@ {options} AS {query}")

    def begin(self):
        return [batch for batch, *_ in self.run("CALL begin_batch('s_@')")]

    def read(self, batch):
        return sorted(n for (n,) in self.run(f"SELECT id FROM read_batch('s_@', {batch})"))

    def drain(self):
        ids = []
        while batches := self.begin():
            ids += self.read(*batches)
            self.run(f"CALL commit_batch('s_@', {batches[0]})")
        return sorted(ids)

    def stops(self, *words):
        fails(self.site.db, self.spelt("CALL begin_batch('s_@')"), "DataLoss", *words)

    def allow(self, choice):
        self.run(f"ALTER STREAM s_@ SET (on_data_loss = '{choice}')")


@pytest.fixture(scope="module", params=["disk", "s3"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimize")
    with ExitStack() as stack:
        if request.param == "s3":
            bucket = stack.enter_context(empty_bucket())
            made = Site(bucket.url("lake"), fs.SubTreeFileSystem("lake", bucket.files()), folder)
        else:
            (lake := folder / "lake").mkdir()
            made = Site(lake, fs.SubTreeFileSystem(str(lake), fs.LocalFileSystem()), folder)
        stack.enter_context(made.stack)
        made.restart()
        yield made


@pytest.fixture
def t(site):
    return Table(site)


# For what does not depend on the store.
on_disk = pytest.mark.parametrize("site", ["disk"], indirect=True)


@on_disk
def test_chosen_partitions_are_merged_once(t):
    t.add(3, 1, 2)
    t.add(4, 5, day=2)
    t.add(6, day=3)
    single = t.paths()[-1]
    assert t.optimize("WHERE day % 2 = 1") == 3
    assert sorted(map(sorted, t.stored())) == [[1, 2, 3], [4], [5], [6]]
    assert t.optimize() == 2
    merged = t.paths()
    assert t.optimize() == 0
    assert t.paths() == merged
    assert merged[-1] == single
    t.run("OPTIMIZE @ ORDER BY id DESC")
    assert t.stored() == [[3, 2, 1], [5, 4], [6]]
    fails(t.site.db, t.spelt("OPTIMIZE @ WHERE id = 1"), "partition columns (day)")


@on_disk
def test_files_end_near_the_target_size(site):
    t = Table(site, "WITH (target_file_size = '200KiB')")
    for n in range(8):
        t.run(f"INSERT INTO @ SELECT hash(i, {n}) >> 1, 1 FROM range(10000) r(i)")
    before = sorted(n for ids in t.stored() for n in ids)
    assert t.optimize() == 80_000
    assert 2 <= len(t.paths()) <= 4
    assert sorted(n for ids in t.stored() for n in ids) == before
    assert t.optimize() == 0


def test_a_planned_query_finishes_on_any_gateway(t, site):
    for n in range(2):
        t.run(f"INSERT INTO @ SELECT hash(i, {n}) >> 1, 1 FROM range(1500000) r(i)")
    expected = sum(n for ids in t.stored() for n in ids)
    other = running("serve", f"lake={site.location}", state=site.folder / "other")
    with other as gateway, gateway.flight() as client:
        query = flight.FlightDescriptor.for_command(t.spelt("SELECT id FROM @"))
        [endpoint] = client.get_flight_info(query).endpoints
        under_way = client.do_get(endpoint.ticket)
        first = under_way.read_chunk().data
        assert t.optimize() == 3_000_000
        assert sum(first[0].to_pylist() + under_way.read_all()[0].to_pylist()) == expected
        assert sum(client.do_get(endpoint.ticket).read_all()[0].to_pylist()) == expected


@pytest.mark.parametrize("read", [0, 1, 3])
def test_a_stream_gives_each_row_once_over_two_compactions(t, read):
    t.stream()
    t.add(*range(read))
    assert t.drain() == list(range(read))
    t.add(*range(read, 3))
    t.add(3, 4, day=2)
    t.optimize()
    t.add(5, 0)
    t.optimize()
    assert t.drain() == sorted([*range(read, 6), 0])
    t.add(6)
    t.optimize()
    assert t.drain() == [6]
    t.run("DROP STREAM s_@")
    t.stream()
    assert t.drain() == [0, *range(7)]


def test_an_open_batch_is_replayed_after_a_restart(t, site):
    t.add(1, 2, 3)
    t.stream("WITH (max_files = 2)")
    [batch] = t.begin()
    first = t.read(batch)
    t.add(4)
    t.optimize()
    assert t.read(batch) == first
    site.restart()
    t.add(5)
    t.optimize()
    assert (t.begin(), t.read(batch)) == ([batch], first)
    assert t.drain() == [1, 2, 3, 4, 5]
    t.expire()
    site.restart()
    t.add(6)
    assert t.drain() == [6]


@on_disk
def test_rows_that_come_again_after_it_are_new(t):
    ids = range(100)
    t.put("a", *ids)
    t.stream()
    assert t.drain() == [*ids]
    t.put("b", *range(100, 200))
    t.optimize()
    assert t.drain() == [*range(100, 200)]
    t.put("c", *ids)
    assert t.drain() == [*ids]


@pytest.mark.parametrize("name", ["found", "recalled"])
def test_rows_under_a_name_that_is_used_again_are_not_lost(t, name):
    t.put("found", 1)
    t.stream()
    assert t.drain() == [1]
    t.put("recalled", 2)
    t.optimize()
    t.put(name, 3)
    t.optimize()
    t.stops(name + ".parquet", "changed after")
    t.allow("repeat")
    assert set(t.drain()) == {1, 2, 3}


@on_disk
def test_a_file_that_was_only_touched_is_merged_as_any(t, site):
    t.put("a", 1)
    t.stream()
    assert t.drain() == [1]
    os.utime(site.location / t.paths()[0], (1e9, 1e9))
    t.add(2)
    t.optimize()
    assert t.drain() == [2]


@on_disk
def test_a_stream_of_one_folder_gets_no_row_of_another(t):
    t.add(1)
    t.stream(query="FROM '@/day=1/*.parquet'")
    assert t.drain() == [1]
    t.add(2)
    t.add(3, 4, day=2)
    t.optimize()
    t.run("DELETE FROM @ WHERE id = 3")
    assert t.drain() == [2]


@pytest.mark.parametrize("glob", ["day=1/eu*.parquet", "**/eu{1,2,3}.parquet"])
@on_disk
def test_a_stream_of_some_names_gets_no_row_of_others(t, glob):
    t.put("eu1", 1)
    t.stream(query=f"FROM '@/{glob}'")
    assert t.drain() == [1]
    t.put("eu2", 2)
    t.put("us1", 3)
    t.optimize()
    t.put("eu3", 4)
    assert t.drain() == [2, 4]


@on_disk
def test_an_erased_row_does_not_stay_under_another_spelling_of_its_folder(t, site):
    t.put("a", 0)
    t.stream()
    assert t.drain() == [0]
    t.put("b", 1)
    t.put("c", 2, day="01")
    t.put("d", 3, day="01")
    assert t.optimize() == 4
    assert t.drain() == [1, 2, 3]
    t.run("DELETE FROM @ WHERE id IN (1, 2)")
    assert site.under(f"{t.name}/_flightgate/retired") == []


def test_files_that_expired_unread_stop_a_stream(t):
    t.add(1)
    t.stream()
    assert t.drain() == [1]
    t.add(2)
    t.optimize()
    t.expire()
    t.stops("compacted with others and deleted", "'repeat'")
    t.allow("repeat")
    assert t.drain() == [1, 2]

    t.allow("fail")
    t.add(3)
    [batch] = t.begin()
    t.optimize()
    t.expire()
    fails(t.site.db, t.spelt(f"FROM read_batch('s_@', {batch})"), "DataLoss")


MERGE = "MERGE INTO @ USING (VALUES ({}, 1)) s(id, day) USING (id) WHEN NOT MATCHED THEN INSERT"


@pytest.mark.parametrize(
    ("change", "choice", "then"),
    [
        ("UPDATE @ SET id = 7 WHERE id = 1", "repeat", [2, 7]),
        ("DELETE FROM @ WHERE id = 1", "skip", []),
        ("DELETE FROM @ WHERE day = 2", "skip", []),
        ("TRUNCATE @", "repeat", []),
        (MERGE.format(1) + " WHEN MATCHED THEN DELETE", "repeat", [2]),
    ],
)
@on_disk
def test_changed_rows_stop_a_stream(t, change, choice, then):
    t.run("INSERT INTO @ VALUES (0, 1), (1, 1), (2, 1), (3, 2)")
    t.run("DELETE FROM @ WHERE id = 0")
    t.stream()
    assert t.drain() == [1, 2, 3]
    t.run("UPDATE @ SET id = 0 WHERE id = 99")
    assert t.drain() == []
    t.run(change)
    t.stops("updated or deleted", "on_data_loss")
    t.stops("updated or deleted")
    t.allow(choice)
    assert t.drain() == then
    assert "updated or deleted" in status(t.site.db, t.spelt("s_@"))["last_error"]
    t.allow("fail")
    t.add(9)
    assert t.drain() == [9]


@on_disk
def test_a_merge_that_only_inserts_is_an_append(t):
    t.add(1)
    t.stream()
    assert t.drain() == [1]
    t.run(MERGE.format(2) + " WHEN MATCHED THEN DELETE")
    assert t.drain() == [2]


@on_disk
def test_rows_that_change_before_they_are_read_stop_it_too(t):
    t.stream()
    assert t.drain() == []
    t.add(1)
    t.run("UPDATE @ SET id = 2")
    t.stops("updated or deleted")
    t.allow("skip")
    assert t.drain() == [2]
