"""A state folder without room. A limit on the size of files stands for a full disk."""

import resource
import sys

import pytest
from adbc_driver_flightsql import dbapi

from tests.harness import attached, launch, run

CONFIG = """
sources:
  lake: {url: ./lake, writable: true}
limits: {memory: 128MiB}
"""
WIDE = "SELECT i % 40 AS k, repeat('x', 200) || i AS s FROM range(120000) t(i)"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


def test_each_use_of_a_full_state_folder_is_refused(folder):
    config = folder / "flightgate.yaml"
    config.write_text(CONFIG)
    process = launch("serve", "--config", config, "--state", folder / "state", "--log-level=error")
    with attached(process) as gateway, gateway.connect() as client, gateway.connect() as writer:

        def allow(size):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        def refused(connection, sql):
            with pytest.raises(
                dbapi.Error, match=r"state folder is full.*ResourceExhausted"
            ) as error:
                run(connection, sql)
            assert str(folder) not in str(error.value)

        run(client, "CREATE STREAM s AS FROM sales")
        run(writer, "BEGIN")
        run(writer, "CREATE TABLE own AS SELECT 1 AS one")
        allow(1 << 20)
        refused(client, f"CREATE TABLE t PARTITIONED BY (k) AS {WIDE}")
        refused(writer, f"FROM own, ({WIDE})")  # a stored result
        allow(0)
        refused(client, "CREATE VIEW v AS FROM sales")
        refused(client, "CREATE STREAM other AS FROM sales")
        refused(client, "CALL begin_batch('s')")
        refused(client, "BEGIN")
        run(client, "SET endpoints = 2")
        assert run(client, "SELECT count(*) FROM sales") == [(3,)]

        allow(resource.RLIM_INFINITY)
        [(batch, *_)] = run(client, "CALL begin_batch('s')")
        assert run(client, f"SELECT count(*) FROM read_batch('s', {batch})") == [(3,)]
