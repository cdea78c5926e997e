"""Spark's data source interface."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructField, StructType

from .._client import Connection, connect
from .._errors import Error
from .._partition import TASK_SETTINGS
from .._sql import quote_name, statement
from ._filters import Condition, fit, translate
from ._types import conformed, declared, spark_type

_PEM_FILES = ("tls_root_certs", "tls_cert", "tls_key")
_OWN_OPTIONS = ("url", "table", "query", "token", "user", "password", "timeout", *_PEM_FILES)


class PlainSource(DataSource):
    """Options: `url`, and `table` or `query`; `token`, or `user` and `password`; `timeout`.

    `tls_root_certs`, `tls_cert` and `tls_key` name files on the driver.
    Any other option is one of the gateway's settings.
    """

    @classmethod
    def name(cls) -> str:
        return "flightgate"

    def _connect(self) -> Connection:
        options = {name.lower(): value for name, value in self.options.items()}
        if "url" not in options:
            raise ValueError("the option url is missing: give grpc://HOST:PORT for each replica")
        timeout = options.get("timeout")
        pem = {name: Path(options[name]).read_bytes() for name in _PEM_FILES if options.get(name)}
        settings = {name: v for name, v in options.items() if name not in _OWN_OPTIONS}
        return connect(
            options["url"],
            token=options.get("token"),
            user=options.get("user"),
            password=options.get("password"),
            settings=TASK_SETTINGS | settings,
            timeout=float(timeout) if timeout else None,
            tls_root_certs=pem.get("tls_root_certs"),
            tls_cert=pem.get("tls_cert"),
            tls_key=pem.get("tls_key"),
        )

    def _query(self) -> str:
        return statement(self.options.get("table"), self.options.get("query"))

    def schema(self) -> StructType:
        with self._connect() as connection:
            fields = connection.schema(self._query())
        return StructType([StructField(field.name, spark_type(field)) for field in fields])

    def reader(self, schema: StructType) -> DataSourceReader:
        with self._connect() as connection:
            return _Reader(connection, self._query(), schema)


class WholeSource(PlainSource):
    """The same, under the name that DefaultSource.java uses."""

    @classmethod
    def name(cls) -> str:
        return "flightgate_whole"


class FilteredSource(PlainSource):
    """Correct only behind DefaultSource.java, which says why."""

    @classmethod
    def name(cls) -> str:
        return "flightgate_filtered"

    def reader(self, schema: StructType) -> DataSourceReader:
        with self._connect() as connection:
            return _FilteredReader(connection, self._query(), schema)


def _field_named(name: str, available: pa.Schema) -> pa.Field:
    for field in available:
        if field.name.lower() == name.lower():
            return field
    raise Error(f"there is no column {name!r}; there are {', '.join(available.names)}")


class _Reader(DataSourceReader):
    def __init__(self, connection: Connection, query: str, schema: StructType) -> None:
        available = connection.schema(query)
        fields = [_field_named(name, available) for name in schema.fieldNames()]
        self._connection = connection
        self._query = query
        self._available = available.names
        self._selected = [field.name for field in fields]
        seen = StructType([declared(field) for field in schema])
        self._seen = to_arrow_schema(seen, timezone="UTC")
        self._sent = to_arrow_schema(schema, timezone="UTC")
        # A column that the user reads as another type compares differently.
        self._comparable = {
            wanted.name: field.type
            for wanted, field in zip(seen, fields, strict=True)
            if wanted.dataType == spark_type(field)
        }
        self._conditions: list[Condition] = []

    def _sql(self) -> str:
        if self._selected == self._available and not self._conditions:
            return self._query
        selected = ", ".join(map(quote_name, self._selected))
        available = ", ".join(map(quote_name, self._available))
        where = " AND ".join(f"({condition.sql})" for condition in self._conditions) or "true"
        return f"SELECT {selected} FROM ({self._query}) AS source({available}) WHERE {where}"

    def partitions(self) -> list[InputPartition]:
        values = [value for condition in self._conditions for value in condition.values]
        with self._connection:
            plan = self._connection.plan(self._sql(), values)
        return [InputPartition(partition) for partition in plan.partitions]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        # Spark drops the rows of a task that fails, and its next attempt starts at another replica.
        task = TaskContext.get()
        batches = partition.value.batches(attempt=task.attemptNumber() if task else 0)
        with closing(batches):
            for batch in batches:
                yield conformed(batch, self._seen, self._sent)


class _FilteredReader(_Reader):
    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        declined = []
        for test in filters:
            condition = translate(test, self._comparable)
            if condition and fit([*self._conditions, condition]):
                self._conditions.append(condition)
            else:
                declined.append(test)
        return declined
