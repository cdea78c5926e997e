"""Which files make a table, and which columns their paths give."""

import gzip
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.lake.files import fails, files_read, rows, save, types, write

CONFIG = r"""
sources:
  lake:
    url: ./lake
    tables:
      numbers: {path: codes, schema: {p: INTEGER}}
      marked: {null_marker: 'none'}
      both:
        paths: [years/y=2023, 'years/y=202[4]']
        base_path: years
      old.listed:
        partitions:
          day=2024-01-01/region=eu: archive/first
          day=2024-01-02/region=us: archive/second
      hive_text: {format: csv, header: false, schema: "id INTEGER, name VARCHAR"}
"""
AWKWARD = ["a/b", "50%", "x=y", "a b+c", "é天", "", "%41", None]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("discovery") / "lake"
    write(root / "spark/a=1/b=hello/c=3.14/f.parquet", id=[1], b=[9])
    write(root / "codes/p=007/f.parquet", id=[1])
    write(root / "codes/p=7/f.parquet", id=[2])
    write(root / "codes/p=8/f.parquet", id=[3])
    write(root / "marked/p=none/f.parquet", id=[1])
    write(root / "marked/p=5/f.parquet", id=[2])
    for year in (2022, 2023, 2024):
        write(root / f"years/y={year}/f.parquet", id=[year])
    write(root / "archive/first/f.parquet", id=[1])
    write(root / "archive/second/f.parquet", id=[2])
    write(root / "clash/a=1/f.parquet", id=[1])
    write(root / "clash/b=1/f.parquet", id=[2])
    write(root / "mixed/a.parquet", id=[1])
    save(root / "mixed/b.csv", "id\n2\n")
    write(root / "noted/a.parquet", id=[1])
    for name in ("README.md", "notes.txt", "manifest.json", "_SUCCESS", ".a.parquet.crc"):
        save(root / "noted" / name, "{}")
    save(root / "visits/day=2024-01-01/a.csv", "id,page\n1,home\n")
    save(root / "visits/day=2024-01-02/b.csv.gz", gzip.compress(b"id,page\n2,shop\n"))
    save(root / "events.jsonl.gz", gzip.compress(b'{"id": 1}\n{"id": 2}\n'))
    save(root / "hive_text/000000_0", "1,a\n2,b\n")
    escaped = pa.table({"id": range(len(AWKWARD)), "p": AWKWARD})
    pq.write_to_dataset(escaped, root / "escaped", partition_cols=["p"])
    save(root.parent / "flightgate.yaml", CONFIG)
    return root


@pytest.fixture(scope="module")
def lake(serve, root):
    return serve("--config", root.parent / "flightgate.yaml")


def test_the_path_gives_types_and_outranks_the_file(lake):
    assert types(lake, "spark") == "id int64, b string, a int32, c double"
    assert rows(lake, "FROM spark") == [(1, "hello", 1, 3.14)]


def test_leading_zeros_stay_unless_a_type_is_declared(lake):
    assert rows(lake, "SELECT id FROM codes WHERE p = '007'") == [(1,)]
    assert types(lake, "numbers") == "id int64, p int32"
    assert rows(lake, "FROM numbers WHERE p = 7 ORDER BY id") == [(1, 7), (2, 7)]
    assert files_read(lake, "FROM numbers WHERE p = 7") == 2


def test_values_survive_pyarrows_escapes(lake):
    assert rows(lake, "FROM escaped ORDER BY id") == list(enumerate(AWKWARD))


def test_options_in_yaml(lake):
    assert rows(lake, "FROM marked ORDER BY id") == [(1, None), (2, 5)]
    assert rows(lake, 'FROM "both" ORDER BY id') == [(2023, 2023), (2024, 2024)]
    assert rows(lake, "FROM lake.old.listed WHERE region = 'us'") == [(2, date(2024, 1, 2), "us")]
    assert rows(lake, "FROM hive_text ORDER BY id") == [(1, "a"), (2, "b")]


def test_no_data_file_is_left_out(lake):
    fails(lake, "FROM clash", "clash/a=1/f.parquet", "clash/b=1/f.parquet")
    fails(lake, "SELECT count(*) FROM mixed", "mixed/a.parquet", "mixed/b.csv")
    assert rows(lake, "FROM noted") == [(1,)]


def test_text_files_are_tables(lake):
    assert types(lake, "visits") == "id int64, page string, day date32[day]"
    assert rows(lake, "SELECT id, page FROM visits ORDER BY day") == [(1, "home"), (2, "shop")]
    assert files_read(lake, "FROM visits WHERE day = '2024-01-02'") == 1
    assert rows(lake, "SELECT sum(id) FROM events") == [(3,)]


def test_a_glob_chooses_among_formats(lake):
    assert rows(lake, "FROM 'mixed/*.csv'") == [(2,)]
    assert rows(lake, "FROM read_parquet('years/*/*.parquet') WHERE y < 2023") == [(2022, 2022)]


def test_new_replaced_and_deleted_files_show_at_once(lake, root):
    write(root / "changing/a.parquet", id=[1])
    write(root / "changing/b.parquet", id=[2])
    assert rows(lake, "FROM changing ORDER BY id") == [(1,), (2,)]
    write(root / "changing/a.parquet", id=[10, 11])
    (root / "changing/b.parquet").unlink()
    write(root / "changing/c.parquet", id=[12])
    assert rows(lake, "FROM changing WHERE id > 1 ORDER BY id") == [(10,), (11,), (12,)]
