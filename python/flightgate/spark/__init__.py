"""The Spark format `flightgate`, with one task per endpoint."""

import atexit
import shutil
import tempfile
import warnings
from functools import cache
from pathlib import Path

from pyspark.sql import SparkSession

from ._jvm import load_provider
from ._source import FilteredSource, PlainSource, WholeSource

__all__ = ["register"]


@cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="flightgate-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def _archive() -> str:
    package = Path(__file__).parents[1]
    return shutil.make_archive(str(_scratch() / "flightgate"), "zip", package.parent, package.name)


def register(spark: SparkSession) -> None:
    """Add the format to a session, and turn on filter pushdown for Python data sources.

    This package is sent to the executors, so they need not install it. With Spark Connect they must
    have it already, and nothing is pushed down.
    """
    has_driver = hasattr(spark, "sparkContext")
    if has_driver and Path(__file__).exists():  # else Spark has it as an archive already
        spark.sparkContext.addPyFile(_archive())
    if has_driver and load_provider(spark, _scratch() / "classes"):
        spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
        spark.dataSource.register(WholeSource)
        spark.dataSource.register(FilteredSource)
    else:
        advice = "put filters and columns in the option query"
        warnings.warn(f"flightgate cannot push work down in this session: {advice}", stacklevel=2)
        spark.dataSource.register(PlainSource)
