"""A write changes only the rows that it names, or nothing, as another tool sees it."""

import io
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from datetime import time as clock
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from pyarrow import fs

from tests.harness import empty_bucket

from .files import rows
from .test_writes import as_update

NULL = "__HIVE_DEFAULT_PARTITION__"
PLAIN = [
    pa.array([True, False]),
    *(pa.array([-(2 ** (n - 1)), 2 ** (n - 1) - 1], f"int{n}") for n in (8, 16, 32, 64)),
    *(pa.array([0, 2**n - 1], f"uint{n}") for n in (8, 16, 32, 64)),
    pa.array([0.1, float("nan"), float("-inf")], pa.float32()),
    pa.array([-0.0, 5e-324, float("nan"), 1e308]),
    pa.array([Decimal("-9999999.99"), Decimal("0.01")], pa.decimal128(9, 2)),
    pa.array([Decimal("9" * 28 + "." + "9" * 10)], pa.decimal128(38, 10)),
    pa.array(["", "é語", "a\0b", "NULL", "x" * 300]),
    pa.array([b"", b"\xff\0"]),
    pa.array([UUID(int=1).bytes, UUID(int=2**128 - 1).bytes], pa.uuid()),
    pa.array([date(1, 1, 1), date(9999, 12, 31)]),
    pa.array([clock(0), clock(23, 59, 59, 999999)]),
    pa.array([-1, 1_700_000_000_123], pa.timestamp("ms")),
    pa.array([-1, 1_700_000_000_123_456], pa.timestamp("us")),
    pa.array([-1, 1_700_000_000_123_456], pa.timestamp("us", "Asia/Kolkata")),
    pa.array([[], [None], [[1, None], []]], pa.list_(pa.list_(pa.int32()))),
    pa.array([{"a": None, "b": [datetime(1969, 12, 31, 1)]}, {"a": "x", "b": None}]),
    pa.array([[], [("k", None), ("", 1.5)]], pa.map_(pa.string(), pa.float64())),
]
# DuckDB would write these as other types.
PYARROW_ONLY = [
    pa.array([1.5, -0.0], pa.float16()),
    pa.array(['{"a": 1}', "[ ]"], pa.json_()),
    pa.array([b"ab\0"], pa.binary(3)),
    pa.array(["b", "a"]).dictionary_encode(),
    pa.array([-1000, 1_700_000_000_123_456_000], pa.timestamp("ns", "UTC")),
    pa.array([[1], [-1, None]], pa.list_(pa.timestamp("ns", "UTC"))),
    pa.array([1, -5], pa.duration("ms")),
]
NANOSECONDS = pa.array([-1, 1_700_000_000_123_456_789], pa.timestamp("ns"))
# No query gives all that these say. Each has the words of its rewrite's refusal.
LOSSY = [
    (pa.array([1, 0], pa.int8()).cast(pa.bool8()), "arrow.bool8"),
    (pa.DictionaryArray.from_arrays([0, 1], ["low", "high"], ordered=True), "ordered"),
]
KEYS = ["a", "007", "a/b", "50%", "é 語", "k=v", "x.tmp", "it's", None]
STRAYS = ["a.parquet.bak", "b.parquet.tmp", "_SUCCESS", ".a.crc", "README.md", "_old/a.parquet"]


@dataclass
class Store:
    """A lake as other tools reach it."""

    files: fs.FileSystem
    client: Any
    local: bool

    def put(self, path, content):
        if self.local:  # so that it appears whole, as an object does
            hidden = f".{threading.get_ident()}"
            with self.files.open_output_stream(hidden) as out:
                out.write(content)
            while True:
                with suppress(FileNotFoundError):  # a write has just removed the empty folder
                    self.files.create_dir(path.rpartition("/")[0])
                    return self.files.move(hidden, path)
        with self.files.open_output_stream(path, None) as out:
            out.write(content)
        return None

    def dump(self, folder):
        found = self.files.get_file_info(fs.FileSelector(folder, True, recursive=True))
        paths = [info.path for info in found if info.is_file and "/_flightgate/" not in info.path]
        return {path: self.files.open_input_file(path).read() for path in paths}


@pytest.fixture(scope="module")
def disk(serve, tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    files = fs.SubTreeFileSystem(str(lake), fs.LocalFileSystem())
    return Store(files, serve(f"lake={lake}", "--writable", "lake"), local=True)


@pytest.fixture(scope="module")
def s3(serve):
    with empty_bucket() as bucket:
        store = Store(fs.SubTreeFileSystem("lake", bucket.files()), None, local=False)
        for source in ["lake", "twin"]:  # before the names are first listed
            store.put(f"late_{source}/t/a.parquet", encoded(pa.table({"id": [1]})))
        url = bucket.url("lake")
        store.client = serve(f"lake={url}", f"twin={url}", "--writable", "lake")
        yield store


@pytest.fixture
def store(request):
    return request.getfixturevalue(request.param)


def encoded(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


def encoded_by_duckdb(table, scratch: Path):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        database.from_arrow(table).write_parquet(str(scratch))
    return scratch.read_bytes()


def comparable(value):
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value).isoformat()
    if isinstance(value, dict):
        return {name: comparable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    return repr(value)  # which tells -0.0 from 0.0, and a UUID from its text


def is_data(path, table):
    return path.startswith(table + "/") and path.endswith(".parquet") and "/_" not in path


def rows_in(dump, table):
    """The table's rows in order of id, without their NULLs."""
    found = []
    for path in (path for path in dump if is_data(path, table)):
        file = pq.ParquetFile(io.BytesIO(dump[path]))
        # Spark reads these as instants, though pyarrow gives them no zone.
        int96 = {leaf.path.split(".")[0] for leaf in file.schema if leaf.physical_type == "INT96"}
        folder = unquote(path.split("/")[-2])
        key = folder[2:] if folder.startswith("k=") and folder[2:] != NULL else None
        for row in file.read().to_pylist():
            cells = {n: (comparable(v), n in int96) for n, v in row.items() if v is not None}
            if row.get("k") == key:
                cells.pop("k", None)
            found.append({"id": row["id"], "key": key} | {n: cells[n] for n in cells if n != "id"})
    return sorted(found, key=lambda row: row["id"])


def literal(key):
    return "NULL" if key is None else "'" + key.replace("'", "''") + "'"


@dataclass
class Case:
    """A random table among strays and neighbours, with what a write must refuse."""

    store: Store
    schema: str
    chance: random.Random
    scratch: Path
    keys: list[str | None] = field(default_factory=list)
    created: bool = False
    foreign: bool = True
    # These have the words of a refusal, by the key of the partition that causes it.
    hidden: dict[str | None, str] = field(default_factory=dict)
    lossy: dict[str | None, str] = field(default_factory=dict)

    @property
    def folder(self):
        return f"{self.schema}/t"

    def path(self, key, name):
        partition = f"k={NULL if key is None else quote(key, safe='')}/" if self.keys else ""
        return f"{self.folder}/{partition}{name}"

    def build(self, seed):
        chance, ids = self.chance, count(1)
        self.keys = chance.sample(KEYS, 3) if chance.random() < 0.7 else []
        if self.keys:
            self.keys[0] = "text"  # so that k is no number
        self.created = seed % 4 == 3
        writer = "gateway" if self.created else ["pyarrow", "int96", "duckdb"][seed % 4]
        columns, loss = list(PLAIN), None
        if writer in ("pyarrow", "int96"):
            columns += PYARROW_ONLY
            if chance.random() < 0.5:
                column, loss = LOSSY[seed // 4 % len(LOSSY)]
                columns.append(column)
        if writer == "pyarrow" or (writer == "int96" and chance.random() < 0.4):
            columns.append(NANOSECONDS)
        if self.created:  # which stores its own UUIDs as text
            columns = [column for column in columns if column.type != pa.uuid()]

        def some_rows():
            picks = {
                f"c{i}": column.take(chance.sample([None, *(n % len(column) for n in range(5))], 6))
                for i, column in enumerate(columns)
            }
            return pa.table({"id": [next(ids) for _ in range(6)]} | picks)

        def encode(table):
            if writer == "duckdb":
                return encoded_by_duckdb(table, self.scratch)
            return encoded(table, use_deprecated_int96_timestamps=writer == "int96")

        if self.created:
            model = f"{self.schema}/model/a.parquet"
            self.store.put(model, encode(some_rows()))
            key, by = (", 'text' AS k", "PARTITIONED BY (k)") if self.keys else ("", "")
            self.run(f"CREATE TABLE {{t}} {by} AS SELECT *{key} FROM read_parquet('{model}')")
            self.foreign = chance.random() < 0.6
        for key in (self.keys or [None]) if self.foreign else []:
            table = some_rows()
            if loss:
                self.lossy[key] = loss
            if chance.random() < 0.3:
                table = table.append_column("extra", pa.array(range(6)))
                if self.created:
                    self.hidden[key] = '"extra"'
            if self.keys and chance.random() < 0.3:
                stored = key if chance.random() < 0.6 else "other"
                table = table.append_column("k", pa.array([stored] * 6, pa.string()))
                if stored != key:
                    self.lossy.setdefault(key, "name of its folder")
            self.store.put(self.path(key, "a.parquet"), encode(table))
        other = encoded(pa.table({"id": [-1]}))
        for name in chance.sample(STRAYS, 3):
            self.store.put(self.path("text", name), other if "parquet" in name else b"A note.")
        for name in ["t2/a.parquet", "t_old/k=text/a.parquet", "u.parquet"]:
            self.store.put(f"{self.schema}/{name}", other)

    def run(self, sql):
        as_update(self.store.client, sql.replace("{t}", f"{self.schema}.t"))

    def writes(self):
        """Each has its SQL, the refusals foreseen, and what it makes of the rows."""

        def still_foreign(keys):
            present = self.store.dump(self.folder)
            return [key for key in keys if self.path(key, "a.parquet") in present]

        def not_own():
            return ["PURGE"] if not self.created or still_foreign(everything) else []

        def refusals(keys, reads):
            keys = still_foreign(keys)
            causes = [self.hidden, self.lossy] if reads else [self.hidden]
            return [words for cause in causes for key, words in cause.items() if key in keys]

        everything, new = self.keys or [None], {"id": 0, "key": None}
        by = "PARTITIONED BY (k)" if self.keys else ""
        yield "INSERT OVERWRITE {t} FROM {t}", refusals(everything, True), lambda old: old
        yield f"CREATE OR REPLACE TABLE {{t}} {by} AS FROM {{t}}", not_own(), lambda old: old
        yield "INSERT INTO {t} (id) VALUES (0)", [], lambda old: [new, *old]
        if self.keys:
            key = self.chance.choice(self.keys) if self.foreign else "text"
            yield (
                "INSERT OVERWRITE {t} PARTITION (k) FROM {t} "
                f"WHERE k IS NOT DISTINCT FROM {literal(key)} AND id % 2 = 0",
                refusals([key], True),
                lambda old: [r for r in old if r["key"] != key or r["id"] % 2 == 0],
            )
        yield self.chance.choice(
            [
                (
                    "INSERT OVERWRITE {t} (id) VALUES (0)",
                    refusals(everything, False),
                    lambda _: [new],
                ),
                ("DROP TABLE {t}", not_own(), lambda _: []),
                ("DROP TABLE {t} PURGE", [], lambda _: []),
            ]
        )


@pytest.mark.parametrize(
    ("store", "seed"),
    [*(("disk", seed) for seed in range(48)), *(("s3", seed) for seed in range(48, 52))],
    indirect=["store"],
)
def test_only_the_named_rows_change(store, tmp_path, seed):
    case = Case(store, f"case{seed}", random.Random(seed), tmp_path / "scratch.parquet")
    case.build(seed)
    after = store.dump(case.schema)
    for sql, foreseen, effect in case.writes():
        before = after
        if foreseen:
            with pytest.raises(Error) as refusal:
                case.run(sql)
            assert any(words in str(refusal.value) for words in foreseen), sql
            assert store.dump(case.schema) == before, sql
            continue
        case.run(sql)
        after = store.dump(case.schema)
        assert rows_in(after, case.folder) == effect(rows_in(before, case.folder)), sql
        spared = {
            path: content
            for path, content in before.items()
            if not is_data(path, case.folder)
            and not (sql.endswith("PURGE") and path.startswith(case.folder + "/"))
        }
        assert {path: after[path] for path in after if not is_data(path, case.folder)} == spared


@contextmanager
def outside_writer(store, folder, chance):
    """Adds files of one row each, and yields the ids of those that it has added."""
    added, stop = [], threading.Event()

    def work():
        for n in count(1):
            store.put(f"{folder}/k={n % 2}/{n}.parquet", encoded(pa.table({"id": [n]})))
            added.append(n)
            if stop.wait(chance.choice([0, 0.002, 0.02, 0.15])):
                return

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield added
    finally:
        stop.set()
        thread.join()


def ids_in(store, folder):
    return [row["id"] for row in rows_in(store.dump(folder), folder)]


in_each_store = pytest.mark.parametrize("store", ["disk", "s3"], indirect=True)


@in_each_store
@pytest.mark.parametrize(
    ("schema", "rest"),
    [
        ("whole", "FROM {}"),
        ("part", "PARTITION (k) FROM {} WHERE k = 1"),
        ("by_path", "FROM read_parquet('{folder}/*/*')"),
    ],
)
def test_a_rewrite_beside_an_outside_writer_loses_and_repeats_nothing(store, schema, rest):
    table, folder = f"{schema}.t", f"{schema}/t"
    store.put(f"{folder}/k=1/0.parquet", encoded(pa.table({"id": [0]})))
    sql = f"INSERT OVERWRITE {table} " + rest.format(table, folder=folder)
    with outside_writer(store, folder, random.Random(rest)) as added:
        while len(added) < 20:
            try:
                as_update(store.client, sql)
            except Error as error:
                if "meanwhile" not in str(error) or "Aborted" not in str(error):
                    raise
    assert ids_in(store, folder) == [0, *added]
    as_update(store.client, sql)
    assert ids_in(store, folder) == [0, *added]


@pytest.mark.parametrize("source", ["lake", "twin"])
def test_a_rewrite_reads_a_file_that_is_newer_than_a_trusted_listing(s3, source):
    folder = f"late_{source}/t"
    read = f"FROM {source}.late_{source}.t"
    assert rows(s3.client, read) == [(1,)]
    s3.put(f"{folder}/b.parquet", encoded(pa.table({"id": [2]})))
    sql = f"INSERT OVERWRITE lake.late_{source}.t {read}"
    try:
        as_update(s3.client, sql)
    except Error as error:
        if source == "lake" or "meanwhile" not in str(error):
            raise
        as_update(s3.client, sql)
    assert ids_in(s3, folder) == [1, 2]


NAMES = ["x~", "#x#", "~$x", "x_$folder$", "x_tmp", "metadata", "data", "x y", "x*", "é", "-1"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_that_is_accepted_reads_back(disk, name):
    n = NAMES.index(name)
    for table, key in [
        (f'"{name}".t', "k"),
        (f'names."{name}"', "k"),
        (f"names.t{n}", f'"{name}"'),
    ]:
        source = f"SELECT 1 AS id, {literal(name)} AS {key}"
        try:
            as_update(disk.client, f"CREATE TABLE {table} PARTITIONED BY ({key}) AS {source}")
        except Error as error:
            if not re.search("cannot name a folder|rename the partition column", str(error)):
                raise
        else:
            assert rows(disk.client, f"SELECT id, {key} FROM {table}") == [(1, name)]


@in_each_store
@pytest.mark.parametrize(
    "sql",
    ["DROP TABLE {}", "CREATE OR REPLACE TABLE {} (id BIGINT, k INT) PARTITIONED BY (k)"],
)
def test_drop_and_replace_beside_an_outside_writer_delete_none_of_its_files(store, sql):
    chance = random.Random(sql)
    for attempt in range(6) if store.local else (1, 3, 5):
        schema = f"shared{len(sql)}_{attempt}"
        source = "SELECT 0::BIGINT AS id, 0 AS k"
        as_update(store.client, f"CREATE TABLE {schema}.t PARTITIONED BY (k) AS {source}")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(as_update, store.client, sql.format(f"{schema}.t"))
            time.sleep(chance.random() * 0.01 * attempt**2)  # to meet it at any of its steps
            with outside_writer(store, f"{schema}/t", chance) as added:
                refusal = running.exception()
        assert refusal is None or re.search("PURGE|meanwhile", str(refusal))
        assert ids_in(store, f"{schema}/t") == ([0] if refusal else []) + added
