"""CSV, JSON and text files, through the real binary."""

import gzip
from datetime import date

import duckdb
import pytest

from .files import fails, fetch, files_read, rows, save, types

ORDERS = """SELECT i AS id, 'say "' || i || '", é\n' AS note, nullif(i % 7, 0) / 4 AS price,
    DATE '2024-01-01' + i::INTEGER % 400 AS day, i % 2 = 0 AS paid,
    TIMESTAMP '2024-01-01' + to_milliseconds(i) AS seen FROM range(3000) r(i)"""
WRITTEN = {
    "plain.csv": "FORMAT csv",
    "tabs.tsv.gz": "FORMAT csv, DELIMITER '\t', COMPRESSION gzip",
    "escaped.csv.zst": "FORMAT csv, ESCAPE '\\', COMPRESSION zstd",
    "lines.jsonl.gz": "FORMAT json, COMPRESSION gzip",
    "listed.json": "FORMAT json, ARRAY true",
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory, serve):
    folder = tmp_path_factory.mktemp("text")
    for name, options in WRITTEN.items():
        duckdb.execute(f"COPY ({ORDERS}) TO '{folder / name}' ({options})")
    saved = "Price;Name;Day\r\n2,5;Zoë;31.01.2024\r\n"
    for name, content in {
        "sales/shop=1/a.csv": "name,price,day\nAnn,1,2024-01-02\n",
        "sales/shop=2/a.csv": saved.encode("cp1252"),
        "sales/shop=3/a.csv.gz": gzip.compress(saved.encode("utf-16")),
        "sales/shop=4/empty.csv": "",
        "odd/it's [a]*.csv": "n\n1\n",
        "odd/it's a.csv": "n\n2\n",
        "codes.csv": "c\n01\n12\n",
        "ragged.csv": "a,b\n1,2\nxxx\n",
        "doubt.csv": "d\n01/02/2024\n",
        "late.csv": "n,s\n" + f"1,{'x' * 1000}\n" * 3000 + "1.5,x\n",
        "cut.csv.gz": gzip.compress(b"n,s\n" + f"1,{'x' * 1000}\n".encode() * 5000)[:-20],
        "log.txt": "one\r\n\r\nthree",
    }.items():
        save(folder / name, content)
    return serve(folder)


@pytest.mark.parametrize("name", WRITTEN)
def test_files_read_as_they_were_written(lake, name):
    got = fetch(lake, f"FROM {name.split('.')[0]} ORDER BY id")
    assert got.equals(duckdb.sql(ORDERS).to_arrow_table())


def test_each_partition_may_be_saved_differently(lake):
    assert types(lake, "sales") == "name string, price double, day date32[day], shop int32"
    assert rows(lake, "FROM sales ORDER BY shop") == [
        ("Ann", 1.0, date(2024, 1, 2), 1),
        ("Zoë", 2.5, date(2024, 1, 31), 2),
        ("Zoë", 2.5, date(2024, 1, 31), 3),
    ]
    assert files_read(lake, "FROM sales WHERE shop = 2") == 1


def test_a_file_name_is_never_a_pattern(lake):
    assert rows(lake, "FROM odd ORDER BY n") == [(1,), (2,)]


def test_leading_zeros_stay(lake):
    assert rows(lake, "FROM codes") == [("01",), ("12",)]


def test_lines(lake):
    assert rows(lake, "SELECT value FROM log") == [("one",), ("",), ("three",)]


def test_malformed_rows_do_not_depend_on_the_columns(lake):
    fails(lake, "SELECT count(*) FROM ragged", "ragged.csv", "line 3", "ignore_errors")
    table = "read_csv('ragged.csv', ignore_errors = true)"
    assert rows(lake, f"SELECT count(*) FROM {table}") == [(1,)]
    assert rows(lake, f"FROM {table}") == [(1, 2)]


def test_the_option_that_an_error_names_settles_it(lake):
    fails(lake, "FROM doubt", "doubt.csv", "line 2", "dateformat")
    settled = "FROM read_csv('doubt.csv', dateformat = '%d/%m/%Y')"
    assert rows(lake, settled) == [(date(2024, 2, 1),)]


def test_a_late_fault_is_never_a_short_result(lake):
    fails(lake, "SELECT sum(n) FROM late", "late.csv", "line 3002", "1.5")
    fails(lake, "SELECT count(*) FROM cut", "cut.csv.gz", "truncated")
    assert rows(lake, "SELECT count(*) FROM codes") == [(2,)]
