import sqlite3
from contextlib import ExitStack, closing

import duckdb
import pytest
from pyarrow import fs

from tests.harness import empty_bucket, run, running, service

from .stores import Twins, mysql_reader, parquet_reader, postgres_reader, sqlite_reader

FEED = """
SELECT (i * 2)::INTEGER AS id, nullif(i % 4, 3)::INTEGER AS part, 'fed ' || i % 7 AS name,
  (i * 1.25)::DECIMAL(10, 2) AS amount, nullif(i % 5, 0)::INTEGER AS n,
  DATE '2024-02-20' + i::INTEGER AS seen
FROM range(40) r(i)
"""


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    """One gateway on every kind of source, and `other.feed`, which is only read."""
    folder = tmp_path_factory.mktemp("changes")
    for name in ("disk", "other"):
        (folder / name).mkdir()
    duckdb.execute(f"COPY ({FEED}) TO '{folder}/other/feed.parquet'")
    with closing(sqlite3.connect(folder / "lite.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
    with ExitStack() as stack:
        bucket = stack.enter_context(empty_bucket())
        postgres, mysql = (stack.enter_context(service(name)) for name in ("postgres", "mariadb"))
        disk = fs.SubTreeFileSystem(str(folder / "disk"), fs.LocalFileSystem())
        sources = {
            "disk": (folder / "disk", parquet_reader(disk)),
            "s3": (
                bucket.url("lake"),
                parquet_reader(fs.SubTreeFileSystem("lake", bucket.files())),
            ),
            "pg": (postgres, postgres_reader(postgres)),
            "my": (mysql, mysql_reader(mysql)),
            "lite": (f"sqlite:{folder}/lite.db", sqlite_reader(folder / "lite.db")),
        }
        arguments = [f"{name}={url}" for name, (url, _) in sources.items()]
        arguments += [folder / "other", *(f"--writable={name}" for name in sources)]
        gateway = running("serve", *arguments, state=folder / "state")
        yield stack.enter_context(gateway), {name: read for name, (_, read) in sources.items()}


@pytest.fixture
def twins(request, served):
    gateway, readers = served
    with gateway.connect() as client, duckdb.connect() as native:
        run(client, f"USE {request.param}")
        native.execute(f"CREATE SCHEMA other; CREATE TABLE other.feed AS {FEED}")
        yield Twins(client, native, readers[request.param], request.param not in ("disk", "s3"))
