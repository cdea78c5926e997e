"""Growth in the number of partitions that one write makes."""

from functools import partial

from tests.harness import run

from .checksum import Answer
from .datasets import literal, open_duckdb, stream
from .growth import Case, Trial

ROWS_A_PARTITION = 20


def _partitions(overwrites: bool, trial: Trial) -> None:
    """Neighbouring rows fall in different partitions."""
    lake = trial.scratch / "lake"
    lake.mkdir()
    client = trial.serve(f"lake={lake}", "--writable", "lake")

    def rows(n: int, partitions: int = trial.size) -> str:
        count = partitions * ROWS_A_PARTITION
        return f"SELECT i + {n} AS id, i % {partitions} AS k FROM range({count}) t(i)"

    run(client, f"CREATE TABLE t0 PARTITIONED BY (k) AS {rows(0, trial.size if overwrites else 1)}")
    for n in range(1, trial.runs + 1):
        table = "t0" if overwrites else f"t{n}"
        head = (
            "INSERT OVERWRITE t0 PARTITION (k)"
            if overwrites
            else f"CREATE TABLE {table} PARTITIONED BY (k) AS"
        )
        with trial.measured():
            run(client, f"{head} {rows(n)}")
        with open_duckdb() as database:
            stored = f"SELECT id, k FROM {literal(lake / table / 'k=*' / '*.parquet')}"
            Answer(database, rows(n), any_rows=False).check(iter(stream(database, stored)))


CASES = (
    Case("partitions created", 1_000, partial(_partitions, False), runs=3),
    Case("partitions overwritten", 1_000, partial(_partitions, True), runs=3),
)
