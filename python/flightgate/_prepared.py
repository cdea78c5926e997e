"""Binding parameters, which takes Flight SQL messages that pyarrow does not have.

Each of those messages has its one field of interest first, so no protobuf library is needed.
"""

from collections.abc import Sequence

import pyarrow as pa
from pyarrow import flight

_TYPE_PREFIX = b"type.googleapis.com/arrow.flight.protocol.sql."


def _field(number: int, value: bytes) -> bytes:
    head, size = bytearray([number << 3 | 2]), len(value)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + value


def _leading_field(message: bytes) -> tuple[bytes, bytes]:
    """Return the first field's bytes, and what follows it."""
    size = 0
    for count, byte in enumerate(message[1:6]):
        size |= (byte & 127) << 7 * count
        if byte < 128:
            rest = message[count + 2 :]
            return rest[:size], rest[size:]
    raise pa.ArrowInvalid("the server's answer is not Flight SQL")


def _pack(name: bytes, value: bytes) -> bytes:
    return _field(1, _TYPE_PREFIX + name) + _field(2, _field(1, value))


def _unpack(packed: bytes) -> bytes:
    _, rest = _leading_field(packed)
    message, _ = _leading_field(rest)
    return _leading_field(message)[0]


def _execution(handle: bytes) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(_pack(b"CommandPreparedStatementQuery", handle))


def parameter_row(parameters: Sequence[object]) -> pa.RecordBatch:
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Sequence):
        raise TypeError("parameters must be a list or tuple, with a value for each placeholder")
    columns = [
        pa.repeat(value, 1) if isinstance(value, pa.Scalar) else pa.array([value])
        for value in parameters
    ]
    return pa.record_batch(columns, names=[str(i) for i in range(len(columns))])


def bind(
    client: flight.FlightClient, options: flight.FlightCallOptions, sql: str, row: pa.RecordBatch
) -> flight.FlightDescriptor:
    """Return the descriptor of a statement with its values. It holds nothing on the server."""
    request = _pack(b"ActionCreatePreparedStatementRequest", sql.encode())
    [prepared] = client.do_action(flight.Action("CreatePreparedStatement", request), options)
    unbound = _execution(_unpack(prepared.body.to_pybytes()))
    writer, answers = client.do_put(unbound, row.schema, options)
    with writer:
        writer.write_batch(row)
        writer.done_writing()
        answer = answers.read()
    return _execution(_leading_field(answer.to_pybytes() if answer else b"")[0])
