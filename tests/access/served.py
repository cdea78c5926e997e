"""A gateway over a folder, with `boss`, who may do anything, and `ana`, who has one role."""

import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from adbc_driver_manager import Error

from tests.clients.process import Gateway, running

USERS = """
users:
  boss: {token: boss-token, roles: [all]}
  ana: {token: ana-token, roles: [some]}
roles:
  all: [{admin: "*"}]
  some:
"""
LAKE = "lake: {url: ./lake, writable: true}"


def configuration(grants: Sequence[str], sources: Sequence[str] = (LAKE,)) -> str:
    listed = "".join(f"  {source}\n" for source in sources)
    return f"sources:\n{listed}{USERS}" + "".join(f"    - {grant}\n" for grant in grants)


class Served:
    def __init__(
        self,
        folder: Path,
        stack: ExitStack,
        grants: Sequence[str],
        sources: Sequence[str] = (LAKE,),
    ) -> None:
        self.config, self.log, self.sources = folder / "flightgate.yaml", folder / "log", sources
        self.config.write_text(configuration(grants, sources))
        self.gateway = stack.enter_context(
            running("serve", "--config", self.config, state=folder / "state", log=self.log)
        )
        self.boss, self.ana = (
            stack.enter_context(connect(self.gateway, user)) for user in ("boss", "ana")
        )

    def reload(self, grants: Sequence[str]) -> str:
        """Returns the log's line on how the reload went."""
        seen = len(self.log.read_text())
        self.config.write_text(configuration(grants, self.sources) + "...\n")
        self.gateway.process.send_signal(signal.SIGHUP)
        while "reload" not in (said := self.log.read_text()[seen:]):
            time.sleep(0.02)
        return said


def connect(gateway: Gateway, user: str) -> dbapi.Connection:
    header = {"adbc.flight.sql.authorization_header": f"Bearer {user}-token"}
    return dbapi.connect(gateway.url, db_kwargs=header, autocommit=True)


def run(connection: dbapi.Connection, sql: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def outcome(connection: dbapi.Connection, sql: str) -> str:
    try:
        return repr(run(connection, sql))
    except (Error, pa.ArrowException, OSError) as error:
        return f"error: {error}"
