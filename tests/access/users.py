"""A gateway over a folder, with `boss`, who may do anything, and `ana`, who has one role."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from adbc_driver_manager import Error

from tests.harness import run, serving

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
        self.sources = sources
        self.gateway = stack.enter_context(serving(folder, configuration(grants, sources)))
        self.boss, self.ana = (
            stack.enter_context(self.gateway.connect(f"{user}-token")) for user in ("boss", "ana")
        )

    def reload(self, grants: Sequence[str]) -> str:
        """Returns the log's line on how the reload went."""
        return str(self.gateway.reload(configuration(grants, self.sources) + "...\n"))


def outcome(connection: dbapi.Connection, sql: str) -> str:
    try:
        return repr(run(connection, sql))
    except (Error, pa.ArrowException, OSError) as error:
        return f"error: {error}"
