"""CSV, JSON and text files, through the real binary."""

import gzip
from datetime import date

import duckdb
import pytest

from tests.harness import run, running
from tests.lake.files import fails, fetch, files_read, rows, save, types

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
        "sales/shop=2/a.csv": saved.encode("utf-8-sig"),
        "sales/shop=3/a.csv.gz": gzip.compress(saved.encode("utf-16")),
        "sales/shop=4/empty.csv": "",
        "odd/it's [a]*.csv": "n\n1\n",
        "odd/it's a.csv": "n\n2\n",
        "codes.csv": "c\n01\n12\n",
        "ragged.csv": "a,b\n1,2\nxxx\n",
        "doubt.csv": "d\n01/02/2024\n",
        "late.csv": "n,s\n" + f"1,{'x' * 1000}\n" * 3000 + "oops,x\n",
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
    fails(lake, "SELECT sum(n) FROM late", "late.csv", "line 3002", "oops", "nullstr", "types")
    assert run(lake, "SELECT count(s) FROM late") == [(3001,)]
    fails(lake, "SELECT count(*) FROM cut", "cut.csv.gz", "truncated")
    assert rows(lake, "SELECT count(*) FROM codes") == [(2,)]


def test_tables_widen_once_for_every_replica(tmp_path):
    filler = "x" * 1000
    save(tmp_path / "lake/late.csv", "n,s\n" + f"1,{filler}\n" * 3000 + "1.5,x\n")
    save(tmp_path / "lake/keys.jsonl", f'{{"s": "{filler}"}}\n' * 3000 + '{"s": "", "new": 7}\n')
    for i in range(200):
        save(tmp_path / f"lake/many/{i:03}.csv", "a,extra\n1,2.5\n" if i == 1 else "a\n1\n")
    arguments = ("serve", tmp_path / "lake")
    with running(*arguments, state=tmp_path / "state") as first, first.connect() as connection:
        assert run(connection, "SELECT count(s) FROM late") == [(3001,)]
        fails(connection, "SELECT sum(n) FROM late", 'column "n"', "line 3002", "again")
        fails(connection, "FROM keys", 'column "new"', "line 3001", "again")
        assert run(connection, "SELECT sum(a) FROM many") == [(200,)]
        assert run(connection, "SELECT sum(n) FROM late") == [(3001.5,)]
    with running(*arguments, state=tmp_path / "state") as second, second.connect() as connection:
        assert rows(connection, "SELECT sum(n) FROM late") == [(3001.5,)]
        assert rows(connection, "FROM keys WHERE s = ''") == [("", 7)]
        assert rows(connection, "SELECT sum(extra) FROM many") == [(2.5,)]
        save(tmp_path / "lake/late.csv", "n,s\n1,x\n")
        assert types(connection, "late") == "n int64, s string"


def test_a_column_beyond_the_sample_can_be_named(tmp_path):
    filler = f'{{"s": "{"x" * 1000}", "o": {{"a": 1}}}}\n' * 5000
    for name in ["keys", "whole"]:
        save(tmp_path / f"lake/{name}.jsonl", filler + '{"new": 7}\n')
    for i in range(200):
        save(tmp_path / f"lake/many/{i:03}.csv", "a,extra\n1,2.5\n" if i == 1 else "a\n1\n")
    gateway = running("serve", tmp_path / "lake", state=tmp_path / "state")
    with gateway as served, served.connect() as connection:
        fails(connection, "SELECT to_json(r) FROM whole r", 'column "new"', "again")
        assert run(connection, "SELECT sum(k.new) FROM keys k") == [(7,)]
        assert run(connection, "SELECT sum(extra) FROM many") == [(2.5,)]
        fails(connection, "SELECT extrs FROM many", "Referenced column", "extrs")


INFERRED = {
    "BOOLEAN": ["false", "true"],
    "BIGINT": ["-9223372036854775808", "9", "10", "9223372036854775807"],
    "UBIGINT": ["9", "9223372036854775808", "18446744073709551615"],
    "DECIMAL(38,2)": ["-0.01", "12345678901234567.88", "12345678901234567.89", "9" * 36 + ".99"],
    "DOUBLE": ["-inf", "5e-324", "0.1", "0.30000000000000004", "1.7976931348623157e308", "nan"],
    "VARCHAR": ["", " a ", "NULL", 'say "é",\r\n', "😀"],
    "DATE": ["-infinity", "0001-01-01", "2024-02-29", "9999-12-31"],
    "TIME": ["00:00:00", "09:00:00", "23:59:59.999999"],
    "TIMESTAMP": ["0001-01-01", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59"],
    "TIMESTAMP_NS": ["1700-01-01 00:00:00.000000001", "2200-01-01 00:00:00.999999999"],
    "TIMESTAMPTZ": ["1969-12-31 23:59:59.999999+00", "2024-06-01 12:00:00+05:30"],
}
DECLARED = {
    "TINYINT": ["-128", "127"],
    "FLOAT": ["-3.4028235e38", "0.1"],
    "UUID": ["00000000-0000-0000-0000-000000000001", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
    "BLOB": ["", "\\x00", "a\\xFF"],
}
COMPARED = """SELECT CAST(CAST(v AS {0}) AS VARCHAR), v = min(v) OVER (), v < max(v) OVER (), i
    FROM {1} ORDER BY v, i"""


@pytest.mark.parametrize("format", ["csv", "json"])
def test_type_matrix(tmp_path, serve, format):
    native = duckdb.connect()
    native.execute("SET TimeZone = 'UTC'")
    cases = list((INFERRED | DECLARED).items())
    for n, (kind, values) in enumerate(cases):
        native.execute(
            f"""CREATE TABLE t{n} AS SELECT i, CAST(v AS {kind}) AS v
            FROM unnest(?) WITH ORDINALITY u(v, i)""",
            [[*values, None]],
        )
        native.execute(f"COPY t{n} TO '{tmp_path}/t{n}.{format}'")
    lake = serve(tmp_path)
    for n, (kind, _) in enumerate(cases):
        options = f", types = 'v {kind}'" if kind in DECLARED else ""
        got = run(lake, COMPARED.format(kind, f"read_{format}('t{n}.{format}'{options})"))
        assert got == native.sql(COMPARED.format(kind, f"t{n}")).fetchall(), kind
