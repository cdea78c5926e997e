"""Arrow types as Spark holds them, without loss."""

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType, DecimalType, StructField

from .._errors import Error

_SUBSTITUTES = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    # Spark's TIME is off by default, and stops at microseconds.
    pa.time64("us"): pa.string(),
    pa.time64("ns"): pa.string(),
}


def _held_as(column: str, arrow: pa.DataType) -> pa.DataType:
    if pa.types.is_interval(arrow):
        raise Error(
            f"column {column!r} holds an INTERVAL, and no Spark type has both months and days:"
            " cast it to VARCHAR in the option query, or leave it out of the reader's schema"
        )
    if pa.types.is_map(arrow):
        return pa.map_(_held_as(column, arrow.key_type), _held_as(column, arrow.item_type))
    if pa.types.is_list(arrow) or pa.types.is_fixed_size_list(arrow):
        return pa.list_(_held_as(column, arrow.value_type))
    if pa.types.is_struct(arrow):
        return pa.struct([(member.name, _held_as(column, member.type)) for member in arrow])
    return _SUBSTITUTES.get(arrow, arrow)


def spark_type(field: pa.Field) -> DataType:
    return from_arrow_type(_held_as(field.name, field.type))


def _converted(column: pa.Array, field: pa.Field) -> pa.Array:
    if not field.nullable and column.null_count:
        raise Error(f"column {field.name!r} holds NULL, but the reader's schema says NOT NULL")
    if column.type == field.type:
        return column
    try:
        return column.cast(field.type, safe=True)
    except pa.ArrowException as error:
        raise Error(
            f"column {field.name!r} does not fit Spark's type ({error}):"
            " cast it in the option query, to TIMESTAMP or VARCHAR for example"
        ) from error


def declared(field: StructField) -> StructField:
    """Return a field as the user sees it. DefaultSource.java asks for small decimals as longs."""
    if (decimal := field.metadata.get("flightgate.decimal")) is None:
        return field
    return StructField(field.name, DecimalType(*decimal), field.nullable)


def _unscaled(decimals: pa.Array) -> pa.Array:
    validity, values = decimals.buffers()
    words = np.frombuffer(values, np.int64, 2 * (decimals.offset + len(decimals)))
    buffers = [validity, pa.py_buffer(words[::2].copy())]
    return pa.Array.from_buffers(pa.int64(), len(decimals), buffers, offset=decimals.offset)


def conformed(batch: pa.RecordBatch, seen: pa.Schema, sent: pa.Schema) -> pa.RecordBatch:
    """Return the batch with the values that the user should see, in the form that Spark expects."""
    columns = []
    for column, field, wire in zip(batch.columns, seen, sent.types, strict=True):
        converted = _converted(column, field)
        columns.append(converted if field.type == wire else _unscaled(converted))
    return pa.RecordBatch.from_arrays(columns, schema=sent)
