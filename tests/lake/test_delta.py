"""Delta tables that the deltalake package wrote."""

import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.lake.files import fails, fetch, files_read, rows, types, write


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("delta")


@pytest.fixture(scope="module")
def lake(serve, root):
    return serve(f"lake={root}")


def append(table, ids, **options):
    data = pa.table({"id": ids, "p": [n % 2 for n in ids]})
    write_deltalake(table, data, **{"mode": "append", "partition_by": ["p"], **options})


def ids(lake, table):
    return [n for (n,) in rows(lake, f"SELECT id FROM {table} ORDER BY id")]


def commit(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def edit_adds(table, change):
    actions = [json.loads(line) for line in commit(table, 0).read_text().splitlines()]
    for action in actions:
        if "add" in action:
            change(action["add"])
    commit(table, 0).write_text("\n".join(map(json.dumps, actions)))


def checkpointed(table):
    """Leaves ids 1, 3, 4 and 5, with a checkpoint at version 2 and no commit before it."""
    append(table, [1, 2])
    append(table, [3, 4])
    DeltaTable(table).delete("id = 2")
    DeltaTable(table).create_checkpoint()
    append(table, [5])
    for version in range(3):
        commit(table, version).unlink()
    return commit(table, 2).with_suffix(".checkpoint.parquet")


def test_each_change_shows(lake, root):
    table = root / "history"
    append(table, [1, 2, 3])
    append(table, [4])
    write(table / "p=0/uncommitted.parquet", id=[99])
    assert ids(lake, "history") == [1, 2, 3, 4]
    DeltaTable(table).delete("id = 3")
    assert ids(lake, "history") == [1, 2, 4]
    DeltaTable(table).create_checkpoint()
    append(table, [7, 8], mode="overwrite")
    assert ids(lake, "history") == [7, 8]
    write_deltalake(
        table, pa.table({"id": [9], "p": [1], "n": ["x"]}), mode="append", schema_mode="merge"
    )
    assert rows(lake, "SELECT id, n FROM history WHERE p = 1 ORDER BY id") == [(7, None), (9, "x")]
    DeltaTable(table).delete()
    assert ids(lake, "history") == []
    assert rows(lake, "SELECT count(*) FROM history WHERE p = 1") == [(0,)]


def test_a_checkpoint_stands_for_its_commits(lake, root, serve):
    checkpointed(root / "single")
    assert ids(lake, "single") == [1, 3, 4, 5]
    assert types(lake, "single") == "id int64, p int64"
    assert files_read(lake, "FROM single WHERE id = 3") == 1
    assert ids(serve(root / "single"), "single.main.single") == [1, 3, 4, 5]


def test_a_checkpoint_in_parts(lake, root):
    whole = checkpointed(root / "parts")
    actions = pq.read_table(whole)
    whole.unlink()
    names = [whole.with_suffix(f".{part:010}.{2:010}.parquet") for part in (1, 2)]
    pq.write_table(actions.slice(0, 3), names[0])
    fails(lake, "FROM parts", "lacks", commit(root, 0).name)
    pq.write_table(actions.slice(3), names[1])
    assert ids(lake, "parts") == [1, 3, 4, 5]


def test_a_torn_checkpoint_yields_to_the_commits(lake, root):
    append(root / "torn_checkpoint", [1])
    commit(root / "torn_checkpoint", 0).with_suffix(".checkpoint.parquet").write_bytes(b"PAR1")
    assert ids(lake, "torn_checkpoint") == [1]


@pytest.mark.parametrize(("name", "keep"), [("gap", None), ("torn", 50), ("blank", 0)])
def test_a_damaged_log_fails(lake, root, name, keep):
    for n in range(3):
        append(root / name, [n])
    damaged = commit(root / name, 1)
    if keep is None:
        damaged.unlink()
    else:
        damaged.write_bytes(damaged.read_bytes()[:keep])
    fails(lake, f"FROM {name}", damaged.name)


def test_partition_values_come_from_the_log(lake, root):
    keys = {
        "text": ["007", "a/b=c %41+é", "__HIVE_DEFAULT_PARTITION__x", None],
        "day": [date(2024, 1, 2), date(1969, 12, 31), None, None],
        "at": [datetime(2024, 1, 2, 3, 4, 5, 678901, UTC), None, None, None],
        "flag": [True, False, None, None],
        "price": [Decimal("1.50"), Decimal("20.25"), None, None],
    }
    data = pa.table({**keys, "id": [1, 2, 3, 4], "nested": [{"l": [1]}, {"l": []}, None, None]})
    write_deltalake(root / "typed", data, partition_by=list(keys))
    assert fetch(lake, "FROM typed ORDER BY id").to_pylist() == data.to_pylist()
    assert files_read(lake, "FROM typed WHERE text = '007'") == 1


def test_cut_statistics_lose_no_row(lake, root):
    long, at = "x" * 200, datetime(2024, 1, 2, 3, 4, 5, 678901, UTC)
    big = Decimal("12345678901234567890.01")
    data = pa.table(
        {"s": [long + "😀", "a"], "ts": [at, at], "f": [1.0, math.nan], "d": [big, big]}
    )
    write_deltalake(root / "cut", data)

    def as_spark(add):
        stats = json.loads(add["stats"])
        stats["maxValues"].update(s=long[:32], ts="2024-01-02T03:04:05.678Z")
        add["stats"] = json.dumps(stats)

    edit_adds(root / "cut", as_spark)
    for condition, count in {
        f"s = '{long}😀'": 1,
        "ts > '2024-01-02 03:04:05.6789+00'": 2,
        "f > 1": 1,
        f"d = {big}": 2,
    }.items():
        assert rows(lake, f"SELECT count(*) FROM cut WHERE {condition}") == [(count,)]
    assert rows(lake, "SELECT max(s), max(ts) FROM cut") == [(long + "😀", at)]
    assert files_read(lake, "FROM cut WHERE s > 'y' OR ts > '2024-01-02 03:04:06+00'") == 0


def test_absolute_paths_stay_in_the_source(lake, root):
    for name, folder in (("absolute", root / "absolute"), ("leaving", root.parent)):
        append(root / name, [1])
        edit_adds(
            root / name, lambda add, to=folder: add.update(path=f"{to.as_uri()}/{add['path']}")
        )
    assert ids(lake, "absolute") == [1]
    fails(lake, "FROM leaving", "outside the source")


def test_a_missing_file_fails_by_name(lake, root):
    append(root / "vacuumed", [1, 2])
    (gone,) = (root / "vacuumed/p=0").iterdir()
    gone.unlink()
    fails(lake, "FROM vacuumed", gone.name)


@pytest.mark.parametrize(
    ("feature", "setting"),
    [
        ("deletionVectors", {"delta.enableDeletionVectors": "true"}),
        ("columnMapping", {"delta.columnMapping.mode": "name"}),
    ],
)
def test_reader_features_are_refused_by_name(lake, root, feature, setting):
    append(root / feature, [1], configuration=setting)
    fails(lake, f"FROM {feature}", feature, "not supported")


def test_its_files_are_not_read_as_plain_parquet(lake, root):
    append(root / "whole", [1])
    assert rows(lake, "SELECT id FROM 'whole'") == [(1,)]
    for path in ("whole", "whole/p=1", "whole/*/*.parquet"):
        fails(lake, f"FROM read_parquet('{path}')", "Delta Lake")
