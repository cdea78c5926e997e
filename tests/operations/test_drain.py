import ssl

import pytest
from pyarrow import flight

from tests.harness import eventually, serving, start_reading

from .files import MANY, write_certificate


def test_running_queries_finish_while_health_fails(folder, large):
    with serving(folder, f"sources: {{large: {large}}}") as site, site.flight() as client:
        assert site.health().stdout == "ok\n"
        reader = start_reading(client, "FROM numbers")
        site.process.terminate()
        eventually(lambda: site.ask("/healthz").status == 503)
        probe = site.health()
        assert probe.returncode == 1
        assert "503" in probe.stderr
        with pytest.raises(flight.FlightUnavailableError):
            site.column("SELECT 1")

        assert reader.read_all()["id"].to_numpy().sum() == MANY * (MANY - 1) // 2
        assert site.process.wait() == 0
        assert site.logged("did not stop cleanly") == []


@pytest.mark.parametrize(("in_file", "flags"), [("200ms", []), ("1h", ["--drain-timeout=200ms"])])
def test_stragglers_end_with_an_error(folder, large, in_file, flags):
    config = f"sources: {{large: {large}}}\nserver: {{drain_timeout: {in_file}}}"
    with serving(folder, config, *flags) as site, site.flight() as client:
        reader = start_reading(client, "FROM numbers")
        site.process.terminate()
        assert site.process.wait() == 0
        with pytest.raises(flight.FlightError):
            reader.read_all()
        assert site.logged("finishing running queries")[0]["timeout"] == "200ms"
        assert "cut off running calls (1)" in site.logged("did not stop cleanly")[0]["error"]


def test_under_mutual_tls_only_health_needs_no_certificate(folder):
    server, client = write_certificate(folder, "server"), write_certificate(folder, "client")
    config = (
        "sources: {lake: lake}\ntls: {cert: server.crt, key: server.key, client_ca: client.crt}"
    )
    with serving(folder, config) as site:
        assert site.health().returncode == 0
        tls = ssl.create_default_context(cadata=server.decode())
        for path in "/metrics", "/", "/healthz/../metrics":
            answer = site.ask(path, tls=tls)
            assert (answer.status, answer.text) == (
                403,
                "this server requires a client certificate\n",
            )
        with pytest.raises(flight.FlightUnavailableError):
            site.column("SELECT 1", tls_root_certs=server)

        tls.load_cert_chain(folder / "client.crt", folder / "client.key")
        assert site.ask("/metrics", tls=tls).status == 200
        key = (folder / "client.key").read_bytes()
        rows = site.column("SELECT 1", tls_root_certs=server, cert_chain=client, private_key=key)
        assert rows == [1]
