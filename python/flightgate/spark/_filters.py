"""Spark's filters as SQL with parameters. Spark checks them again, so extra rows may pass."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import datasource as spark

from .._sql import quote_name

# Longer lists are left to Spark, to stay within the gateway's limit on parameters.
MAX_VALUES = 1000
MAX_VALUE_BYTES = 1 << 20

_COMPARISONS: dict[type, str] = {
    spark.EqualTo: "{} = ?",
    spark.EqualNullSafe: "{} IS NOT DISTINCT FROM ?",
    spark.GreaterThan: "{} > ?",
    spark.GreaterThanOrEqual: "{} >= ?",
    spark.LessThan: "{} < ?",
    spark.LessThanOrEqual: "{} <= ?",
    spark.StringStartsWith: "starts_with({}, ?)",
    spark.StringEndsWith: "ends_with({}, ?)",
    spark.StringContains: "contains({}, ?)",
}


@dataclass(frozen=True)
class Condition:
    sql: str
    values: tuple[pa.Scalar, ...] = ()


def fit(conditions: list[Condition]) -> bool:
    values = [value for condition in conditions for value in condition.values]
    size = sum(pa.repeat(value, 1).nbytes for value in values)
    return len(values) <= MAX_VALUES and size <= MAX_VALUE_BYTES


def _type_at(path: tuple[str, ...], columns: Mapping[str, pa.DataType]) -> pa.DataType | None:
    found = columns.get(path[0])
    for name in path[1:]:
        if found is None or not pa.types.is_struct(found) or found.get_field_index(name) < 0:
            return None
        found = found.field(name).type
    return found


def _value(value: object, column: pa.DataType) -> pa.Scalar:
    """Return a value in the column's own type, or raise ValueError if that changes it."""
    if pa.types.is_timestamp(column):
        column = pa.timestamp("us", column.tz)
    elif pa.types.is_uint64(column) and value is not None:
        value = int(str(value))  # Spark holds it as a decimal
    scalar = pa.scalar(value, column)
    if scalar.as_py() != value and value == value:  # NaN differs from itself
        raise ValueError(value)
    return scalar


def _comparison(
    test: spark.Filter, name: str, column: pa.DataType, exact: bool
) -> Condition | None:
    if pa.types.is_nested(column) or pa.types.is_time(column):
        return None
    if pa.types.is_string(column):
        # ENUM, UUID and collated columns also arrive as text, and Spark compares its bytes.
        # Equal bytes are equal in any collation, and a plain equality prunes more.
        name = f"CAST({name} AS VARCHAR)"
        if exact or not isinstance(test, spark.EqualTo | spark.EqualNullSafe | spark.In):
            name = f"({name} COLLATE C)"
    if isinstance(test, spark.In) and 0 < len(test.value) <= MAX_VALUES:
        values = tuple(_value(value, column) for value in test.value)
        return Condition(f"{name} IN ({', '.join('?' * len(values))})", values)
    if template := _COMPARISONS.get(type(test)):
        return Condition(template.format(name), (_value(vars(test)["value"], column),))
    return None


def translate(
    test: spark.Filter, columns: Mapping[str, pa.DataType], exact: bool = False
) -> Condition | None:
    """Return the filter as a condition on a relation named `source`, or None to decline it."""
    if isinstance(test, spark.Not):
        inner = translate(test.child, columns, exact=True)
        return inner and Condition(f"NOT ({inner.sql})", inner.values)
    path = getattr(test, "attribute", None)
    if path is None or (column := _type_at(path, columns)) is None:
        return None
    name = quote_name("source", *path)
    if isinstance(test, spark.IsNull):
        return Condition(f"{name} IS NULL")
    if isinstance(test, spark.IsNotNull):
        return Condition(f"{name} IS NOT NULL")
    try:
        return _comparison(test, name, column, exact)
    except (ValueError, TypeError, OverflowError, pa.ArrowException):
        return None
