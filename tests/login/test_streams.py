"""A stream acts for an OIDC user as of the last login, and only for a while."""

import time
from contextlib import contextmanager

import pytest
from pyarrow import flight

import flightgate
from tests.harness import eventually, serving, start_reading
from tests.operations.files import write_table

CONFIGURATION = """
sources:
  lake: {{url: ./lake, writable: true}}
users:
  ops: {{token: the-token-of-ops, roles: [ops]}}
oidc:
  issuer: {issuer}
  audience: flightgate
  roles_claim: realm.roles
  ca: {ca}
  stream_lifetime: {lifetime}
roles:
  ops: [{{admin: "*"}}]
  loader: [{{read: lake}}, {{write: lake}}]
"""
OPS = "the-token-of-ops"


class Site:
    def __init__(self, folder, issuer, authority):
        self.folder, self.issuer, self.ca = folder, issuer, authority.cert
        (folder / "lake").mkdir()
        self.add(1)

    @contextmanager
    def served(self, lifetime):
        text = CONFIGURATION.format(issuer=self.issuer.url, ca=self.ca, lifetime=lifetime)
        with serving(self.folder, text) as self.deployment:
            yield

    def token(self, *roles, age=0):
        return self.issuer.token(realm={"roles": roles}, iat=int(time.time()) - age)

    def add(self, n):
        write_table(self.folder / "lake/events", str(n), id=[n])

    def run(self, sql, token=OPS):
        return flightgate.read_table(self.deployment.url, sql, token=token).to_pylist()

    def start(self, token):
        self.run("CREATE STREAM s WITH (interval = '20ms') INTO copied AS FROM events", token)
        eventually(lambda: self.copied() == [1])

    def copied(self):
        return [row["id"] for row in self.run("FROM copied ORDER BY id")]

    def stream(self):
        return self.run("SHOW STREAMS")[0]


@pytest.fixture
def own(tmp_path, issuer, authority):
    return Site(tmp_path, issuer, authority)


def test_a_stream_stops_until_its_owner_logs_in_again(own):
    with own.served("1h"):
        own.start(own.token("loader"))
    with own.served("1ms"):  # a restart is no login
        eventually(lambda: own.stream()["state"] == "failing")
        own.add(2)
        assert "has not logged in since" in own.stream()["last_error"]
    with own.served("2s"):
        time.sleep(2)
        own.add(3)
        assert own.stream()["state"] == "failing"
        assert 3 not in own.copied()
        own.run("SELECT 1", own.token("loader"))
        eventually(lambda: own.copied() == [1, 2, 3])


def test_a_stream_has_the_roles_of_the_newest_token(own):
    with own.served("1h"):
        first = own.token("loader", age=60)
        own.start(first)
        with pytest.raises(flightgate.Error, match="has no role"):
            own.run("FROM events", own.token(age=30))
        eventually(lambda: own.stream()["state"] == "failing")
        own.add(2)
        assert len(own.run("FROM events", first)) == 2
        assert own.stream()["state"] == "failing"
        assert own.copied() == [1]
        own.run("SELECT 1", own.token("loader"))
        eventually(lambda: own.copied() == [1, 2])


def test_a_follow_ends_likewise(own):
    with own.served("1s"), own.deployment.flight() as client:
        token = own.token("loader")
        own.run("CREATE STREAM s AS FROM events", token)
        with pytest.raises(flight.FlightError, match="has not logged in since"):
            start_reading(client, "FROM follow('s')", token).read_all()


def test_a_user_s_stream_waits_while_the_server_has_no_users(own):
    with own.served("1h"):
        own.start(OPS)
    own.add(2)
    with serving(own.folder, "sources: {lake: {url: ./lake, writable: true}}") as open_to_all:
        log = open_to_all.log
        eventually(lambda: "a stream cannot go on" in log.read_text())
        assert flightgate.read_table(open_to_all.url, "FROM copied").num_rows == 1
    with own.served("1h"):
        eventually(lambda: own.copied() == [1, 2])
