"""Filling Kafka topics, and reading them without the gateway.

Run as a module, it sends timed records at a steady rate.
"""

import struct
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import pyarrow as pa
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from .datasets import BATCH_ROWS, open_duckdb, stream

BACKLOG, LIVE = "backlog", "live"
PARTITIONS, RECORDS, VALUE_BYTES = 4, 2_000_000, 200
RECORDS_A_SECOND, LIVE_RECORDS = 1000, 6000
PATIENCE_SECONDS = 60
# A live record starts with its number and the time of its sending, on a clock that processes share.
STAMP = struct.Struct("<qd")

BACKLOG_ROWS = f"""SELECT encode(lpad(i::VARCHAR, 8, '0')) AS key,
    encode(rpad('', {VALUE_BYTES}, md5(i::VARCHAR))) AS value,
    (i % {PARTITIONS})::INTEGER AS partition, i // {PARTITIONS} AS "offset",
    to_timestamp(1700000000 + i // 1000) AS timestamp
    FROM range({RECORDS}) numbers(i)"""
SCHEMA = pa.schema(
    [
        ("key", pa.binary()),
        ("value", pa.binary()),
        ("partition", pa.int32()),
        ("offset", pa.int64()),
        ("timestamp", pa.timestamp("ms", "UTC")),
    ]
)


def _broker(url: str) -> dict[str, str | int]:
    return {"bootstrap.servers": url.removeprefix("kafka://"), "enable.metrics.push": "false"}


def create_topic(url: str, topic: str) -> None:
    admin = AdminClient(_broker(url))
    admin.create_topics([NewTopic(topic, PARTITIONS)])[topic].result()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:  # until each partition has a leader
        with suppress(KafkaException), _consumer(url, topic, from_end=True):
            return
    raise TimeoutError(f"the topic {topic} is not served")


def _flush(producer: Producer) -> None:
    if producer.flush(PATIENCE_SECONDS):
        raise TimeoutError("the broker did not take every record")


def fill_backlog(url: str) -> None:
    print("loading Kafka", file=sys.stderr)
    producer = Producer(_broker(url) | {"enable.idempotence": "true", "linger.ms": 50})
    query = f"SELECT key, value, partition, epoch_ms(timestamp) FROM ({BACKLOG_ROWS})"
    with open_duckdb() as database:
        for batch in stream(database, query):
            columns = (column.to_pylist() for column in batch.columns)
            for key, value, partition, moment in zip(*columns, strict=True):
                producer.produce(BACKLOG, value, key, partition, timestamp=moment)
            _flush(producer)


@contextmanager
def _consumer(url: str, topic: str, from_end: bool) -> Iterator[Consumer]:
    # By default it rests for a second whenever its queue has been full.
    settings = _broker(url) | {"group.id": "bench", "fetch.queue.backoff.ms": 10}
    with closing(Consumer(settings)) as consumer:
        places = [TopicPartition(topic, number, 0) for number in range(PARTITIONS)]
        for place in places if from_end else []:
            place.offset = consumer.get_watermark_offsets(place, PATIENCE_SECONDS)[1]
        consumer.assign(places)
        yield consumer


def drain(url: str) -> Iterator[pa.RecordBatch]:
    with _consumer(url, BACKLOG, from_end=False) as consumer:
        left = RECORDS
        while left:
            records = consumer.consume(min(left, BATCH_ROWS), PATIENCE_SECONDS)
            if not records:
                raise TimeoutError(f"{left} records did not come")
            left -= len(records)
            columns = [
                [record.key() for record in records],
                [record.value() for record in records],
                [record.partition() for record in records],
                [record.offset() for record in records],
                [record.timestamp()[1] for record in records],
            ]
            yield pa.record_batch(columns, SCHEMA)


@contextmanager
def follow(url: str) -> Iterator[Iterator[bytes]]:
    """Yield the values that are sent from now on, each as soon as it has come."""

    def values(consumer: Consumer) -> Iterator[bytes]:
        while (record := consumer.poll(PATIENCE_SECONDS)) is not None:
            if record.error():
                raise KafkaException(record.error())
            yield record.value() or b""

    with _consumer(url, LIVE, from_end=True) as consumer:
        yield values(consumer)


def _send_live(url: str) -> None:
    producer = Producer(_broker(url) | {"linger.ms": 0, "socket.nagle.disable": "true"})
    producer.list_topics(LIVE, PATIENCE_SECONDS)
    start = time.monotonic()
    for number in range(LIVE_RECORDS):
        time.sleep(max(0, start + number / RECORDS_A_SECOND - time.monotonic()))
        value = STAMP.pack(number, time.monotonic()).ljust(VALUE_BYTES)
        producer.produce(LIVE, value, partition=number % PARTITIONS)
        producer.poll(0)
    _flush(producer)


if __name__ == "__main__":
    _send_live(sys.argv[1])
