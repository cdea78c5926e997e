"""Which state folder a server uses when it is given none."""

import json
import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from tests.harness import attached, launch, run
from tests.upgrade.make_fixture import FIXTURE, add_event

from .files import write_table


class Machine:
    """One user's projects. Each has a lake with the table `events`."""

    def __init__(self, home):
        self.home, self.root, self.log = home, home / "state/flightgate", home / "log"
        for number, name in enumerate("abc", start=1):
            add_event(home / name, number)

    def start(self, project, args):
        env = {**os.environ, "XDG_STATE_HOME": str(self.root.parent)}
        return launch("serve", *args, log=self.log, cwd=self.home / project, env=env)

    @contextmanager
    def connected(self, process):
        with attached(process) as gateway, gateway.connect() as connection:
            yield connection

    def run(self, project, *args, sql=()):
        """Returns the views and streams that the server then has."""
        with self.connected(self.start(project, args or ["./lake"])) as connection:
            for statement in sql:
                run(connection, statement)
            return kept(connection)

    def share(self, project, *sql, source="./lake"):
        """Leaves state in the root, which every server used to take."""
        self.run(project, source, "--state", self.root, sql=sql)


def kept(connection):
    views = "SELECT table_name FROM information_schema.tables WHERE table_type = 'VIEW'"
    found = run(connection, views + " AND table_schema = 'main'") + run(connection, "SHOW STREAMS")
    return sorted(row[0] for row in found)


def view(name, table="events"):
    return f"CREATE VIEW {name} AS FROM {table}"


def stream(name):
    return [f"CREATE STREAM {name} AS FROM events", f"CALL begin_batch('{name}')"]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_projects_keep_their_state_apart(machine):
    assert machine.run("a", sql=[view("v"), *stream("s")]) == ["s", "v"]
    assert machine.run("b", sql=[view("w")]) == ["w"]
    assert "--state" in machine.log.read_text()
    assert machine.run("a", "../c/lake") == []
    assert machine.run("a") == machine.run("c", "../a/lake") == ["s", "v"]
    assert machine.run("b") == ["w"]
    assert "--state" not in machine.log.read_text()


def test_a_project_keeps_its_state_as_it_grows(machine):
    config = machine.home / "a/flightgate.yaml"
    machine.run("a", sql=[view("v")])
    assert machine.run("a", "./lake", "more=../c/lake") == ["v"]
    assert machine.run("a") == ["v"]
    config.write_text("sources: {lake: lake, other: ../b/lake}\n")
    assert machine.run("b", "--config", config) == ["v"]
    assert machine.run("a") == []  # which lacks the file's roles
    (machine.home / "a/lake").rename(machine.home / "a/moved")
    config.write_text("sources: {lake: moved}\n")
    assert machine.run("a", "--config", config.name) == ["v"]
    assert machine.run("a", "--config", shutil.copy(config, config.with_name("test.yaml"))) == []


def test_a_shared_file_or_source_does_not_join_projects(machine):
    config = machine.home / "shared.yaml"
    config.write_text("sources: {common: c/lake}\n")
    assert machine.run(
        ".", "--config", shutil.copy(config, machine.home / "own.yaml"), sql=[view("w")]
    ) == ["w"]
    assert machine.run(".", "common=c/lake") == []
    for args in ["--config", config, "./lake"], ["common=../c/lake", "./lake"]:
        assert machine.run("a", *args, sql=["CREATE OR REPLACE VIEW v AS FROM events"]) == ["v"]
        assert machine.run("b", *args) == []


def test_replicas_that_start_at_once_share(machine):
    with ExitStack() as stack:
        processes = [stack.enter_context(machine.start("a", ["./lake"])) for _ in range(3)]
        for process in processes:
            stack.callback(process.terminate)
        first, *others = (stack.enter_context(machine.connected(each)) for each in processes)
        run(first, view("v"))
        assert [kept(other) for other in others] == [["v"], ["v"]]


def test_shared_state_waits_for_the_project_whose_files_it_read(machine):
    machine.share("a", view("v"), *stream("s"), "CALL commit_batch('s', 0)")
    key = (machine.root / "key").read_bytes()
    (machine.home / "a/lake/events/1.csv").rename(machine.home / "a/lake/events/renamed.csv")
    assert machine.run("b") == []
    assert str(machine.root) in machine.log.read_text()
    assert machine.run("a") == ["s", "v"]
    assert machine.run("c") == machine.run("b") == []
    assert (machine.root / "key").read_bytes() == key
    assert (machine.root / "streams/s").is_dir()


def test_shared_state_of_several_projects_is_divided(machine):
    write_table(machine.home / "a/lake", "sales", id=[1])
    write_table(machine.home / "b/lake", "parts", id=[1])
    machine.share("a", view("of_a", "sales"), *stream("sa"))
    machine.share("b", view("of_b", "lake.main.parts"), *stream("sb"))
    machine.share("c", view("of_c"), source="shop=./lake")
    for _ in range(2):
        assert machine.run("b") == ["of_b", "sb"]
        assert machine.run("c", "shop=./lake") == ["of_c"]
        assert machine.run("a") == ["of_a", "sa"]


def test_shared_views_go_to_a_project_with_their_tables(machine):
    write_table(machine.home / "a/lake", "sales", id=[1])
    machine.share("a", view("v", "sales"), view("w", "v"), view("x", "range(3)"))
    with machine.start(".", ["./lake"]) as without_a_lake:
        assert without_a_lake.wait() == 1
    assert machine.run("b") == []
    assert machine.run("a") == ["v", "w", "x"]


def test_a_stored_folder_follows_its_files(machine):
    shutil.copytree(FIXTURE / "state", machine.root)
    shutil.copytree(FIXTURE / "lake", machine.home / "old/lake")
    shutil.copy(FIXTURE / "app.db", machine.home / "old")
    # As after mv, which keeps the times that git does not.
    for stream_log in machine.root.glob("streams/*/source"):
        for line in stream_log.read_text().splitlines()[1:]:
            for file in json.loads(line.split(" ", 1)[1]).get("files", []):
                os.utime(machine.home / "old/lake" / file["path"], ns=(0, file["modified"] * 10**6))
    assert machine.run("a") == []
    assert {"as_text", "european"} <= set(machine.run("old", "./lake", "app.db"))
    assert len(list(machine.root.glob("streams/*"))) == 5
