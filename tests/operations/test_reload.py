import signal
import sqlite3
import ssl
from contextlib import closing

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.harness import running, serving, start_reading

from .files import MANY, write_certificate

LAKE = "sources: {lake: lake}\n"
OLD, NEW = "old-token-0123456789abcdef", "new-token-0123456789abcdef"
TLS = "tls: {cert: server.crt, key: server.key}\n"


def with_user(token, grant="read: lake"):
    return LAKE + f"users: {{ann: {{token: '{token}', roles: [r]}}}}\nroles: {{r: [{{{grant}}}]}}\n"


def test_sources_come_and_go(folder):
    with serving(folder, LAKE) as site:
        assert site.reload("sources: {lake: lake, depot: depot}")["level"] == "info"
        assert site.column("FROM depot.parts") == [7]
        site.reload("sources: {lake: depot}")
        assert site.column("SHOW DATABASES") == ["lake"]
        assert site.column("FROM lake.parts") == [7]
    assert site.process.returncode == 0


def test_a_bad_file_changes_nothing(folder):
    with serving(folder, with_user(OLD)) as site:
        good = with_user(NEW)
        for content, cause in [
            (good + "server: {lisen: x}", 'line 4: unknown key "lisen"; did you mean "listen"?'),
            (good.replace("lake: lake", "depot: depot, lake: missing"), "source lake"),
            (good.replace("lake: lake", "lake: lake, LAKE: depot"), "two sources are named"),
            (with_user("${file:absent}"), "cannot be read"),
            ("", "there is no source"),
        ]:
            line = site.reload(content)
            assert line["level"] == "error"
            assert cause in line["error"]
            assert site.column("SELECT id FROM sales", OLD) == [1, 2, 3]
        with pytest.raises(flight.FlightUnauthenticatedError):
            site.column("FROM sales", NEW)
        assert OLD not in site.log.read_text()


def test_a_file_cut_in_or_after_any_line_shows_nothing_more(folder):
    whole = f"""{LAKE}users:
  ann:
    token: {OLD}
    roles: [r]
roles:
  r:
    - read: lake
    - read: lake.main.sales
      where: region = 'eu' AND id > 1
      mask:
        id: id * 0
"""

    def seen(token):
        try:
            return site.column("SELECT id FROM sales", token)
        except (flight.FlightError, pa.ArrowException):
            return []

    with serving(folder, whole) as site:
        ends = [at + 1 for at, character in enumerate(whole) if character == "\n"]
        for length in [0, *(end - 4 for end in ends), *ends[:-1]]:
            if site.reload(whole[:length])["level"] == "info":
                assert (seen(None), seen(OLD[0])) == ([], [])
                assert seen(OLD) in ([], [0])
                assert site.reload(whole)["level"] == "info"
        unmasked = whole.split("      mask:")[0]
        assert "may be cut off" in site.reload(unmasked)["error"]
        site.reload(unmasked + "...\n")
        assert seen(OLD) == [3]


def test_the_outcome_is_a_metric(folder):
    with serving(folder, LAKE) as site:
        for content, value in ("sorces:", 0), (LAKE, 1):
            site.reload(content)
            assert (
                f"\nflightgate_config_last_reload_successful {value}\n" in site.ask("/metrics").text
            )


def test_users_arrive_and_a_token_is_revoked(folder):
    with serving(folder, LAKE) as site, site.flight() as connected:
        assert start_reading(connected, "FROM sales").read_all().num_rows == 3
        (folder / "token").write_text(OLD + "\n")
        site.reload(with_user("${file:token}"))
        with pytest.raises(flight.FlightUnauthenticatedError):
            start_reading(connected, "FROM sales")
        assert start_reading(connected, "FROM sales", OLD).read_all().num_rows == 3

        (folder / "token").write_text(NEW + "\n")
        site.reload(with_user("${file:token}", "read: lake.sales, where: region = 'eu'"))
        with pytest.raises(flight.FlightUnauthenticatedError):
            start_reading(connected, "FROM sales", OLD)
        assert site.column("SELECT id FROM sales", NEW) == [1, 3]


def test_new_limits_apply(folder):
    long = "SELECT 1" + " " * 3000
    with serving(folder, LAKE) as site:
        assert site.column(long) == [1]
        assert site.reload(LAKE + "limits: {sql_length: 2KiB}")["level"] == "info"
        with pytest.raises((flight.FlightError, pa.ArrowException), match="sql_length"):
            site.column(long)


def test_an_unchanged_source_keeps_its_caches(folder):
    (folder / "lake" / "notes.csv").write_text("id\n1\n2\n")
    cached, counted = "sources:\n  lake: {url: lake, cache_mib: 64}\n", "  table rows: 2 (exact)"
    with serving(folder, cached) as site:
        site.column("ANALYZE notes")
        site.reload(cached + "  depot: depot\n")
        assert counted in site.column("EXPLAIN FROM notes")
        site.reload(cached.replace("64", "32"))
        assert counted not in site.column("EXPLAIN FROM notes")


def test_queries_outlive_their_sources(folder, large):
    with closing(sqlite3.connect(folder / "app.db")) as db:
        db.execute(
            "CREATE TABLE notes AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
            " WHERE i < 60000) SELECT CAST(hex(zeroblob(500)) AS TEXT) AS body FROM n"
        )
    with serving(folder, f"sources: {{large: {large}, app: app.db}}") as site:
        with site.flight() as one, site.flight() as other:
            files, rows = start_reading(one, "FROM numbers"), start_reading(other, "FROM app.notes")
            site.reload(LAKE)
            assert files.read_all().num_rows == MANY
            assert rows.read_all().num_rows == 60_000
        assert site.column("SHOW DATABASES") == ["lake"]


def test_a_new_certificate_serves_both_ports(folder):
    old = write_certificate(folder, "server")
    with serving(folder, LAKE + TLS) as site:
        assert site.url.startswith("grpc+tls://")
        assert site.http_url.startswith("https://")
        assert site.column("SELECT 1", tls_root_certs=old) == [1]

        new = write_certificate(folder, "server")
        site.reload(LAKE + TLS)
        assert site.column("SELECT 1", tls_root_certs=new) == [1]
        assert (
            site.ask("/healthz", tls=ssl.create_default_context(cadata=new.decode())).status == 200
        )
        with pytest.raises(flight.FlightUnavailableError):
            site.column("SELECT 1", tls_root_certs=old)

        assert "needs a restart" in site.reload(LAKE)["error"]
        (folder / "server.key").write_text("half written")
        assert site.reload(LAKE + TLS)["level"] == "error"
        assert site.column("SELECT 1", tls_root_certs=new) == [1]
        assert site.health().returncode == 0


def test_settings_that_need_a_restart_are_named(folder):
    with serving(folder, LAKE) as site:
        changed = LAKE + "server: {ticket_lifetime: 5m, endpoints: auto, drain_timeout: 7s}"
        changed += "\nlimits: {message_size: 64MiB}"
        for _ in range(2):
            site.reload(changed)
        named = [line["settings"] for line in site.logged("restart")]
        assert named == [["endpoints", "message_size", "ticket_lifetime"]] * 2
    assert site.logged("finishing running queries")[0]["timeout"] == "7s"


def test_without_a_file_a_hangup_stops_the_server(folder):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # in case of nohup
    try:
        with running("serve", folder / "lake", state=folder / "state") as gateway:
            gateway.process.send_signal(signal.SIGHUP)
            assert gateway.process.wait() == 0
    finally:
        signal.signal(signal.SIGHUP, inherited)
