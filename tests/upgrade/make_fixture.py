"""Writes tests/upgrade/testdata with the binary of commit 7e03d0f.

    python -m tests.upgrade.make_fixture PATH/TO/flightgate

TestAStoredStreamResumes in tests/kafka adds the folder kafka. The stored copy stands for what
users have, so it is never made again with a later binary.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.harness import run, running

FIXTURE = Path(__file__).parent / "testdata"

CONFIGURATION = """\
version: 1
server:
  drain_timeout: 10s
sources:
  lake: {url: lake, writable: true}
  app: {url: "sqlite:app.db", writable: true}
users:
  ops: {token: token-of-ops, roles: [operator]}
  ana: {token: token-of-ana, roles: [regional], claims: {region: eu}}
limits:
  query_time: 1m
roles:
  operator:
    - admin: "*"
  regional:
    - read: lake.main.sales
      where: region = claim('region')
      mask: {email: "'hidden'"}
"""

STATEMENTS = """\
CREATE TABLE sales PARTITIONED BY (region) AS
  FROM (VALUES (1, 'a@x', 'eu'), (2, 'b@x', 'us')) t(id, email, region);
INSERT INTO sales VALUES (3, 'c@x', 'eu');
INSERT OVERWRITE sales PARTITION (region = 'us') VALUES (4, 'd@x');
CREATE TABLE unfilled (id INTEGER, price DECIMAL(9, 2));
CREATE VIEW european (sale) AS SELECT id FROM sales WHERE region = 'eu';
CREATE VIEW as_text USING csv OPTIONS (path 'events', all_varchar 'true');
CREATE STREAM batches WITH (max_files = 1) AS SELECT id FROM events;
CALL begin_batch('batches');
CALL commit_batch('batches', 0);
CALL begin_batch('batches');
CREATE STREAM of_sales AS SELECT id FROM sales;
CALL begin_batch('of_sales');
CALL commit_batch('of_sales', 0);
CREATE STREAM to_files WITH (trigger = 'once') INTO lake.main.copied AS SELECT id FROM events;
CREATE STREAM to_database WITH (trigger = 'once') INTO app.main.copied AS SELECT id FROM events;
CREATE STREAM always WITH (interval = '50ms') INTO lake.main.joined AS
  SELECT id FROM events LEFT JOIN european ON sale = id"""


def add_event(project: Path, number: int) -> None:
    (project / "lake/events").mkdir(parents=True, exist_ok=True)
    staged = project / "staged"
    staged.write_text(f"id\n{number}\n")
    staged.rename(project / f"lake/events/{number}.csv")


def write(project: Path, binary: Path) -> None:
    config, state = project / "flightgate.yaml", project / "state"
    add_event(project, 1)
    add_event(project, 2)
    config.write_text(CONFIGURATION)
    with closing(sqlite3.connect(project / "app.db")) as db:
        db.executescript("PRAGMA page_size = 512; VACUUM")
    with (
        running("serve", "--config", config, state=state, binary=binary) as gateway,
        gateway.connect("token-of-ops") as ops,
    ):
        for sql in STATEMENTS.split(";"):
            run(ops, sql)
        logs = [state / "streams" / name / "commits" for name in ("to_files", "to_database")]
        before = [log.read_bytes() for log in logs]
        add_event(project, 3)
        for name in "to_files", "to_database", "always":
            run(ops, f"CALL run_stream('{name}')")
    # As after a crash between a batch's commit in its table and that in its log.
    for log, content in zip(logs, before, strict=True):
        log.write_bytes(content)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), Path(sys.argv[1]))
        shutil.copytree(folder, FIXTURE)
