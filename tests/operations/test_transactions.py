"""What a reload, a shutdown and a kill do to a transaction that has written."""

import pyarrow.parquet as pq
import pytest
from adbc_driver_flightsql import DatabaseOptions, dbapi
from pyarrow import flight

from tests.harness import eventually, run, serving

TOKEN = "token-of-ann-0123456789abcdef"
LOGIN = {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {TOKEN}"}
INSERT = "INSERT INTO t VALUES (2)"


def config(folder, write="lake", refresh="1m", time="1m"):
    (folder / "lake").mkdir(exist_ok=True)
    return f"""
sources:
  lake: {{url: {folder / "lake"}, writable: true, refresh: {refresh}}}
roles:
  writer: [{{read: lake}}, {{write: {write}}}]
users:
  ann: {{token: {TOKEN}, roles: [writer]}}
limits: {{query_time: {time}}}
...
"""


def stored(folder):
    return sorted(pq.read_table(folder / "lake" / "t")["id"].to_pylist())


def test_reload(tmp_path):
    with serving(tmp_path, config(tmp_path)) as gateway, dbapi.connect(gateway.url, LOGIN) as db:
        run(db, "CREATE TABLE t AS SELECT 1 AS id")
        run(db, "CREATE TABLE other AS FROM t")
        gateway.reload(config(tmp_path, time="2m"))
        db.commit()
        for change in [{"refresh": "2m"}, {"refresh": "2m", "write": "lake.main.other"}]:
            run(db, INSERT)
            assert gateway.reload(config(tmp_path, **change)).get("error") is None
            with pytest.raises(dbapi.Error, match="because a reload"):
                run(db, "FROM t")
            db.rollback()
        assert run(db, "FROM t") == [(1,)]
        assert len(gateway.logged("uncommitted writes")) == 2


@pytest.mark.parametrize(("stop", "cause"), [("terminate", "shut down"), ("kill", "restarted")])
def test_restart(tmp_path, stop, cause):
    def send(client, sql):
        client.get_flight_info(flight.FlightDescriptor.for_command(sql), options)

    options = flight.FlightCallOptions(
        headers=[
            (b"authorization", f"Bearer {TOKEN}".encode()),
            (b"cookie", b"arrow_flight_session_id=fg0-" + b"a" * 32),
        ]
    )
    with serving(tmp_path, config(tmp_path)) as gateway, gateway.flight() as client:
        for sql in ["CREATE TABLE t AS SELECT 1 AS id", "BEGIN", INSERT]:
            send(client, sql)
        getattr(gateway.process, stop)()
        eventually(lambda: gateway.process.poll() is not None)
    with serving(tmp_path, config(tmp_path)) as gateway, gateway.flight() as client:
        for sql in ["FROM t", INSERT, "COMMIT"]:
            with pytest.raises(Exception, match=f"rolled back because .*{cause}"):
                send(client, sql)
        send(client, "INSERT INTO t VALUES (3)")
    assert stored(tmp_path) == [1, 3]
