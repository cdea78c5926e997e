"""Files whose schemas changed over the years."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.harness import running
from tests.lake.files import fails, fetch, pushed, rows, save, types, write

CONFIG = """
sources:
  lake:
    url: ./lake
    tables:
      hive:
        schema: {userid: BIGINT, name: VARCHAR, added: DATE, p: VARCHAR}
      too_narrow: {path: wide, schema: "n INTEGER"}
      first_only: {path: grown, merge_schema: off}
      zoned: {path: clocks, types: "at TIMESTAMPTZ"}
      rounded: {path: lossy, types: "n DOUBLE"}
      empty: {schema: "id INTEGER"}
"""
NOON = datetime(2024, 1, 2, 12, tzinfo=UTC)


def one(value, of):
    return pa.array([value], of)


@pytest.fixture(scope="module")
def lake(serve, tmp_path_factory):
    root = tmp_path_factory.mktemp("schemas") / "lake"
    write(root / "grown/1.parquet", a=[1])
    write(root / "grown/2.parquet", b=[2], a=[3])
    write(
        root / "wide/1.parquet",
        n=one(1, pa.int16()),
        x=one(0.5, pa.float32()),
        d=one(Decimal("1.25"), pa.decimal128(5, 2)),
        t=one(1, pa.timestamp("ms")),
    )
    write(
        root / "wide/2.parquet",
        N=[2**40],
        X=[0.1],
        D=one(Decimal("12345.6"), pa.decimal128(6, 1)),
        T=one(1000, pa.timestamp("ns")),
    )
    small = pa.list_(pa.struct([("k", pa.int32())]))
    write(root / "deep/1.parquet", id=[1], s=one([{"k": 1}], small), tags=[[None]])
    write(root / "deep/2.parquet", id=[2], S=[[{"v": "x", "K": 2**40}]], tags=[["t"]])
    write(root / "instants/1.parquet", {"use_deprecated_int96_timestamps": True}, at=[NOON])
    write(root / "instants/2.parquet", at=[NOON])
    write(root / "clocks/1.parquet", at=[NOON.replace(tzinfo=None)], id=[1])
    write(root / "clocks/2.parquet", at=[NOON], id=[2])
    write(root / "lossy/1.parquet", n=[2**53 + 1])
    write(root / "lossy/2.parquet", n=[0.5])
    write(root / "hive/p=007/000000_0", UserId=one(1, pa.int32()), NAME=[b"ann"], dropped=[0])
    write(root / "pandas/1.parquet", n=[2**53, -(2**63)])
    write(root / "pandas/2.parquet", n=[0.5, None])
    write(root / "marked/1.parquet", good=["é".encode()], bad=[b"\xff"])
    write(root / "marked/2.parquet", good=["a"], bad=["a"])
    write(root / "twins/1.parquet", e=[1], E=[2])
    write(root / "twins/2.parquet", E=[4], e=[3])
    for table, prefix in [("redshift", ""), ("prefixed", "venue_")]:
        write(root / table / f"{prefix}0000_part_00.parquet", id=[1])
        save(root / table / f"{prefix}manifest", '{"entries": []}')
    (root / "empty").mkdir()
    save(root.parent / "flightgate.yaml", CONFIG)
    return serve("--config", root.parent / "flightgate.yaml")


def test_a_missing_column_is_null_whatever_its_position(lake):
    assert rows(lake, "SELECT a FROM grown WHERE b IS NULL") == [(1,)]
    assert rows(lake, "SELECT b FROM grown WHERE a = 3") == [(2,)]
    assert rows(lake, "SELECT count(b), min(a), max(b) FROM grown") == [(1, 1, 2)]


def test_types_widen(lake):
    assert types(lake, "wide") == "n int64, x double, d decimal128(7, 2), t timestamp[ns]"
    assert rows(lake, "SELECT n, x, d, epoch_ns(t) FROM wide ORDER BY n") == [
        (1, 0.5, Decimal("1.25"), 1_000_000),
        (2**40, 0.1, Decimal("12345.60"), 1000),
    ]


def test_fields_merge_at_any_depth(lake):
    assert rows(lake, "SELECT s, tags FROM deep ORDER BY id") == [
        ([{"k": 1, "v": None}], [None]),
        ([{"k": 2**40, "v": "x"}], ["t"]),
    ]


def test_int96_merges_with_instants(lake):
    assert fetch(lake, "FROM instants")["at"].to_pylist() == [NOON, NOON]


def test_a_clash_fails_only_the_queries_of_its_column(lake):
    fails(lake, "FROM clocks", '"at"', "clocks/1.parquet", "clocks/2.parquet", "types")
    fails(lake, 'SELECT id FROM clocks WHERE "at" IS NULL', '"at"', "types")
    assert rows(lake, "SELECT sum(id), count(*) FROM clocks") == [(3, 2)]
    assert fetch(lake, "FROM zoned")["at"].to_pylist() == [NOON, NOON]


def test_integers_merge_with_doubles_that_hold_them(lake):
    assert rows(lake, "FROM pandas ORDER BY n") == [(-(2.0**63),), (0.5,), (2.0**53,), (None,)]
    assert rows(lake, "FROM pandas WHERE n = 9007199254740992") == [(2.0**53,)]
    for sql in ["FROM lossy", "SELECT max(n) FROM lossy"]:
        fails(lake, sql, '"n"', "lossy/1.parquet", str(2**53 + 1), "types")
    assert pushed(lake, "SELECT count(*) FROM lossy") == [(2,)]
    assert rows(lake, "FROM rounded ORDER BY n") == [(0.5,), (2.0**53,)]


def test_bytes_merge_with_text(lake):
    assert pushed(lake, "SELECT good FROM marked ORDER BY good") == [("a",), ("é",)]
    fails(lake, "SELECT bad FROM marked", '"bad"', "UTF-8", "types")


def test_names_that_differ_only_in_case_are_two_columns(lake):
    assert rows(lake, "SELECT e, E_1 FROM read_parquet('twins/1.parquet')") == [(1, 2)]
    fails(lake, "SELECT e FROM twins", '"e"', "only in case")


@pytest.mark.parametrize("table", ["redshift", "prefixed"])
def test_a_redshift_manifest_is_no_data(lake, table):
    assert rows(lake, f"FROM {table}") == [(1,)]


def test_a_declared_schema_reconciles_with_the_files(lake):
    assert types(lake, "hive") == "userid int64, name string, added date32[day], p string"
    assert rows(lake, "FROM hive WHERE name = 'ann' AND added IS NULL") == [(1, "ann", None, "007")]
    fails(lake, "FROM too_narrow", "wide/2.parquet")
    assert pushed(lake, "SELECT count(*) FROM too_narrow") == [(2,)]
    assert rows(lake, "SELECT count(*), max(id) FROM empty") == [(0, None)]


def test_merging_can_be_turned_off(lake):
    assert rows(lake, "FROM first_only ORDER BY a") == [(1,), (3,)]


@pytest.mark.parametrize("is_star", [False, True])
def test_a_new_column_beyond_the_sample_fails_only_a_star(tmp_path, is_star):
    files = 1500
    for n in range(files):
        more = {f"c{n}": [1]} if n < 20 else {}
        write(tmp_path / f"lake/t/p={n % 10}/{n}.parquet", id=[n], **more)
    source, state = f"lake={tmp_path / 'lake'}", tmp_path / "state"
    with running("serve", source, state=state) as gateway, gateway.connect() as lake:
        if is_star:
            fails(lake, "FROM t", "run the query again")
        else:
            assert len(pushed(lake, "SELECT id, p FROM t")) == files
    with running("serve", source, state=state) as gateway, gateway.connect() as lake:
        assert fetch(lake, "FROM t").shape == (files, 22)
