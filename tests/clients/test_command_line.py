"""What only a real process shows: files for other readers, signals and terminals."""

import os
import pty
import signal
import subprocess
import termios
import time
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from pyarrow import flight

from tests.harness import BINARY, running

from .lake import EVENTS

ENDLESS_ROWS = "SELECT * FROM range(1000000000000)"

TYPES = r"""
SELECT * FROM (VALUES
  (-9999999999999999999999999999.9999999999::DECIMAL(38, 10), 18446744073709551615::UBIGINT,
   '-inf'::DOUBLE, TIMESTAMP_NS '1969-12-31 23:59:59.999999999', DATE '0001-01-01',
   TIME '01:02:03.000004', '\x00\xFF'::BLOB, [[1, NULL], [], NULL], {'a': 'é', 'b': [true]},
   MAP {'k': 1.5}),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL))
"""


def query(gateway, *args):
    return [BINARY, "query", "--server", gateway.url, *args]


def read_arrow_file(path):
    return pa.ipc.open_file(path).read_all()


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.parquet", pq.read_table),
        ("out.arrow", read_arrow_file),
        ("out.arrows", lambda path: pa.ipc.open_stream(path).read_all()),
        ("out.csv", pyarrow.csv.read_csv),
        ("out.jsonl", pyarrow.json.read_json),
    ],
)
def test_an_export_holds_every_partition(gateway, tmp_path, name, read):
    subprocess.run(query(gateway, "--output", tmp_path / name, "FROM events"), check=True)
    assert read(tmp_path / name).sort_by("id").equals(EVENTS)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("sql", [TYPES, TYPES + "WHERE false"], ids=["rows", "empty"])
@pytest.mark.parametrize(
    ("name", "read"), [("t.parquet", pq.read_table), ("t.arrow", read_arrow_file)]
)
def test_binary_formats_keep_values(gateway, native, tmp_path, name, read, sql):
    subprocess.run(query(gateway, "--output", tmp_path / name, sql), check=True)
    expected, actual = native.sql(sql).to_arrow_table(), read(tmp_path / name)
    assert actual.schema.types == expected.schema.types
    assert actual.equals(expected)


def test_a_failed_stream_does_not_read_as_complete(gateway):
    command = query(gateway, "--format", "arrow", "FROM archive.torn")
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 1
    with pytest.raises((pa.ArrowInvalid, OSError)):
        pa.ipc.open_stream(done.stdout).read_all()


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_export_leaves_nothing(sources, tmp_path, sent):
    command = [BINARY, "query", "--source", sources[0], "-o", tmp_path / "out.csv", ENDLESS_ROWS]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as export:
        try:
            while not any(path.stat().st_size for path in tmp_path.glob(".*.partial")):
                assert export.poll() is None
                time.sleep(0.01)
        finally:
            export.send_signal(sent)
    assert export.returncode == 130
    assert list(tmp_path.iterdir()) == []


def test_a_closed_pipe_ends_the_query_quietly(gateway):
    command = query(gateway, "--format", "csv", ENDLESS_ROWS)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
        assert export.stdout.readline() == b"range\n"
        export.stdout.close()
        assert export.stderr.read() == b""
    assert export.returncode == 141


def test_serve_finishes_running_queries_on_sigterm(sources, tmp_path):
    rows = 10_000_000  # more than the connection can buffer
    with running("serve", *sources, state=tmp_path) as served, flight.connect(served.url) as client:
        info = client.get_flight_info(flight.FlightDescriptor.for_command(f"FROM range({rows})"))
        stream = client.do_get(info.endpoints[0].ticket)
        first = stream.read_chunk().data.num_rows
        served.process.terminate()
        assert first + stream.read_all().num_rows == rows
        assert served.process.wait() == 0


class Terminal:
    def __init__(self, process, master):
        self.process, self.master, self.unread = process, master, b""

    def expect(self, text):
        while text.encode() not in self.unread:
            self.unread += os.read(self.master, 4096)
        self.unread = self.unread.split(text.encode(), 1)[1]

    def type(self, keys, prompt="flightgate> "):
        self.expect(prompt)
        os.write(self.master, keys.encode())


@contextmanager
def shell(gateway, home):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 200))
    env = {**os.environ, "XDG_STATE_HOME": str(home), "TERM": "xterm"}
    process = subprocess.Popen(query(gateway), stdin=slave, stdout=slave, stderr=slave, env=env)
    os.close(slave)
    try:
        yield Terminal(process, master)
    finally:
        process.kill()
        process.wait()
        os.close(master)


def test_the_shell_shows_an_open_transaction(gateway, tmp_path):
    with shell(gateway, tmp_path) as terminal:
        terminal.type("BEGIN;\r")
        terminal.type("exit\r", prompt="flightgate*> ")
        terminal.expect("the open transaction was rolled back")


def test_the_shell_survives_errors_and_cancels_and_keeps_its_history(gateway, tmp_path):
    with shell(gateway, tmp_path) as terminal:
        terminal.type("USE archive; FROM nobody;\r")
        terminal.expect("Error: ")
        terminal.type(f"SELECT max(range) FROM ({ENDLESS_ROWS});\r")
        terminal.expect("Running, ")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("Cancelled")
        terminal.type("SELECT id * 1001 -- not the end;\r")
        terminal.type("FROM people;\r", prompt="... ")
        terminal.expect("99099")
        terminal.type("exit\r")
        assert terminal.process.wait() == 0

    with shell(gateway, tmp_path) as terminal:
        arrow_up = "\x1b[A"
        terminal.type(arrow_up + "\r")
        terminal.expect("3003")
