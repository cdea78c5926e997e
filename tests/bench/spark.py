"""S1: reading into Spark through the gateway, beside Spark's own readers."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tests.harness import LOOPBACK, ROOT

from .checksum import Answer
from .contestants import CONTESTANTS, GATEWAY, Lineup, Stage
from .datasets import TPCH, duckdb_over
from .measure import Entry
from .servers import Running
from .targets import Score, faster, within
from .workloads import Workload

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

JDBC_DRIVER = ROOT / ".cache" / "jdbc" / "flight-sql-jdbc-driver-18.3.0.jar"
PARQUET, JDBC = "spark-parquet", "spark-jdbc"

_READ = (
    "SELECT l_orderkey, l_quantity, l_extendedprice, l_discount, l_shipdate, l_shipmode"
    " FROM lineitem"
)
# The rows are checked where they land, in Spark.
_CHECK = (
    "SELECT l_shipdate, l_shipmode, count(*), sum(l_orderkey), sum(l_quantity),"
    " sum(l_extendedprice), sum(l_discount) FROM lineitem GROUP BY l_shipdate, l_shipmode"
)

S1 = Workload(
    "S1",
    TPCH,
    lambda _: [_READ],
    (within(PARQUET, 2.5, 1.8), faster(1.5, None, (JDBC,))),
    (GATEWAY, PARQUET, JDBC),
)


@contextmanager
def _session(scratch: Path) -> Iterator["SparkSession"]:
    sys.path.append(str(ROOT / "python"))
    from pyspark.sql import SparkSession

    from flightgate.spark import register

    os.environ.update(SPARK_LOCAL_IP=LOOPBACK, PYSPARK_PYTHON=sys.executable)
    builder = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.bindAddress", LOOPBACK)
        .config("spark.driver.host", LOOPBACK)
        .config("spark.driver.extraClassPath", str(JDBC_DRIVER))
        .config("spark.driver.extraJavaOptions", "-Duser.timezone=UTC")
        .config("spark.log.level", "ERROR")
        .config("spark.sql.warehouse.dir", str(scratch / "warehouse"))
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
    )
    with builder.getOrCreate() as spark:
        register(spark)
        yield spark


def _lineitem(name: str, spark: "SparkSession", url: str, folder: Path) -> "DataFrame":
    if name == PARQUET:
        return spark.read.parquet(str(folder / "lineitem"))
    if name == JDBC:
        url = url.replace("grpc:", "jdbc:arrow-flight-sql:") + "?useEncryption=false"
        driver = {
            "driver": "org.apache.arrow.driver.jdbc.ArrowFlightJdbcDriver",
            "customSchema": "l_orderkey BIGINT",
        }
        return spark.read.jdbc(url, "lineitem", "l_orderkey", 0, 6_000_000, 2, properties=driver)
    return spark.read.load(format="flightgate", url=url, table="lineitem")


def _start(entry: Entry, name: str, spark: "SparkSession", gateway: Running, folder: Path) -> None:
    lineitem = _lineitem(name, spark, gateway.url, folder)

    def query(sql: str) -> Iterator[pa.RecordBatch]:
        lineitem.createOrReplaceTempView("lineitem")
        if sql == _CHECK:
            yield from spark.sql(sql).toArrow().to_batches()
        else:
            spark.sql(sql).write.format("noop").mode("overwrite").save()

    entry.server = replace(gateway, query=query)


def measure_in_spark(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    """CPU and memory are the gateway's, which all contestants but the baseline share."""
    folder, entries = workload.dataset.folder(data), {name: Entry() for name in lineup}
    with duckdb_over(folder) as database:
        answers = [(_CHECK, Answer(database, _CHECK, any_rows=False))]
    with ExitStack() as stack:
        gateways: dict[Path, Running] = {}
        for binary in dict.fromkeys(lineup.values()):
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stage = Stage(binary, folder, workload.dataset.tables(data), scratch, postgres)
            gateways[binary] = stack.enter_context(CONTESTANTS[GATEWAY](stage))
        spark = stack.enter_context(_session(scratch))
        for name, entry in entries.items():
            gateway = gateways[lineup[name]]
            entry.attempt(partial(_start, name=name, spark=spark, gateway=gateway, folder=folder))
        steps = [partial(Entry.warm_up, queries=workload.queries(0))]
        steps += [partial(Entry.run, queries=workload.queries(n + 1)) for n in range(runs)]
        for step in [*steps, partial(Entry.check, answers=answers)]:
            for entry in entries.values():
                entry.attempt(step)
    return {name: entry.score() for name, entry in entries.items()}
