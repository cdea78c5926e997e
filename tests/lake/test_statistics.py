"""A query that is asked again goes by the index of statistics, which must follow the files."""

import math
import random
import time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import run

LONG = "x" * 200  # beyond what the index keeps of a bound
VALUES = {
    "n": (pa.int32(), [None, -(2**31), -1, 0, 1, 7, 2**31 - 1]),
    "f": (pa.float64(), [None, math.nan, -math.inf, -0.0, 0.0, 1.5, math.inf]),
    "s": (pa.string(), [None, "", "a", "é", LONG, LONG + "a", LONG + "z", "x" * 127 + "é" * 9]),
}
CONSTANTS = {
    "n": ["-1", "0", "7", "8", "2147483647"],
    "f": ["'NaN'::DOUBLE", "0::DOUBLE", "1.5::DOUBLE", "'Infinity'::DOUBLE"],
    "s": ["''", "'a'", "'xy'", f"'{LONG}'", f"'{LONG}m'", f"'{LONG}z'"],
}


def questions(draw):
    for column, constants in CONSTANTS.items():
        tests = [f"{draw.choice(['=', '<>', '<', '>='])} {constant}" for constant in constants]
        for test in [*draw.sample(tests, 3), draw.choice(["IS NULL", "IS NOT NULL"])]:
            yield f"SELECT count(*), count(id) FROM t WHERE {column} {test}"
        yield f"SELECT count({column}), min({column}), max({column}) FROM t"
        order = f"{draw.choice(['ASC', 'DESC'])} NULLS {draw.choice(['FIRST', 'LAST'])}"
        yield f"SELECT id FROM t ORDER BY {column} {order}, id LIMIT 3"
    yield "SELECT id FROM t WHERE n = 7 OR s > 'x' AND f < 1 ORDER BY id"


def comparable(rows):
    return [[repr(v + 0.0) if isinstance(v, float) else v for v in row] for row in rows]


@pytest.mark.parametrize("seed", range(2))
def test_answers_are_duckdbs_as_files_come_change_and_go(serve, tmp_path, seed):
    draw, folder, files = random.Random(seed), tmp_path / "t", {}
    folder.mkdir()

    def write(name, columns, n_type=None):
        first = draw.randrange(10**9)
        rows = {"id": pa.array(range(first, first + 4))}
        for column in columns:
            kind, values = VALUES[column]
            few = draw.sample(values, draw.randint(1, 2))
            rows[column] = pa.array(draw.choices(few, k=4), kind)
        if n_type:
            rows["n"] = pa.array([2**40, 7, None, 8], n_type)
        files[name] = pa.table(rows)
        pq.write_table(files[name], folder / name, row_group_size=2)

    def remove(name):
        (folder / name).unlink()
        del files[name]

    for n in range(8):
        write(f"{n}.parquet", VALUES if n < 2 else draw.sample(list(VALUES), 2))
    client = serve(f"lake={tmp_path}")
    for change in [
        lambda: None,
        lambda: write("1.parquet", VALUES),
        lambda: write("00.parquet", ["s"]),  # which moves every other file's position
        lambda: remove("3.parquet"),
        lambda: write("wide.parquet", ["f"], pa.int64()),
    ]:
        change()
        time.sleep(0.03)  # what is known of a file is kept only once its time has passed
        native = duckdb.connect()
        native.execute("CREATE TABLE t (id BIGINT, n BIGINT, f DOUBLE, s VARCHAR)")
        for rows in files.values():
            native.register("rows", rows)
            native.execute("INSERT INTO t BY NAME FROM rows")
        for sql in questions(draw):
            expected = comparable(native.execute(sql).fetchall())
            assert comparable(run(client, sql)) == expected, sql
            assert comparable(run(client, sql)) == expected, sql
