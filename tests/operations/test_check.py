import socket

import pytest

from tests.harness import flightgate, serving

from .files import write_certificate

USERS = "users: {ann: {token: a-token-0123456789abcdef, roles: [r], claims: {region: eu}}}\n"


@pytest.fixture
def check(folder):
    def run(content, *flags):
        config = folder / "checked.yaml"
        config.write_text("sources: {lake: {url: lake, writable: true}}\n" + content)
        return flightgate("check", "--config", config, "--state", folder / "state", *flags)

    return run


def test_a_sound_file(folder, check):
    write_certificate(folder, "server")
    checked = check(
        USERS
        + """
tls: {cert: server.crt, key: server.key}
roles:
  r:
    - read: lake.sales
      where: region = claim('region')
      mask: {id: 0}
  all: [admin: "*"]
  loader: [write: lake.main.planned]
"""
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
    lake, tls, *others = checked.stdout.splitlines()
    assert lake == "ok      lake (files): 1 table"
    assert tls.startswith("ok      tls: the certificate is valid until 20")
    assert others == [
        "ok      users: 1 user",
        "ok      role all: 1 grant",
        "warning role loader: write lake.main.planned: no table or view has that name",
        "ok      role r: 1 grant",
    ]
    assert not (folder / "state").exists()


@pytest.mark.parametrize(
    ("grant", "cause"),
    [
        ("read: laek", "read laek: no source has that name"),
        ("read: lake.sale", "read lake.sale: no table or view has that name"),
        ("read: lake.sales, where: regoin = 'eu'", "regoin"),
        ("read: lake, where: id >", "cannot be applied"),
        ("read: lake.sales, mask: {email: null}", 'masks the column "email"'),
        ("read: lake, mask: {email: null}", "none of its tables has"),
        ("read: lake.sales, mask: {id: nonsense(id)}", "nonsense"),
    ],
)
def test_a_bad_grant(check, grant, cause):
    checked = check(USERS + f"roles: {{r: [{{{grant}}}]}}")
    assert checked.returncode == 1
    [failure] = [line for line in checked.stdout.splitlines() if line.startswith("FAILED")]
    assert failure.startswith("FAILED  role r: ")
    assert cause in failure


def test_a_grant_may_name_a_lasting_view(folder, check):
    with serving(folder, "sources: {lake: {url: lake, writable: true}}") as site:
        site.column("CREATE VIEW recent AS FROM sales")
    assert "ok      role r" in check(USERS + "roles: {r: [read: lake.recent]}").stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("server: {listen: ':0'}", "open to other machines"),
        ("server: {endpoints: many}", "FAILED  server"),
        ("server: {advertise: [nowhere]}", "FAILED  server"),
        ("limits: {sql_lenght: 5}", 'line 2: unknown key "sql_lenght"'),
        ("tls: {cert: old.crt, key: old.key}", "the certificate expired on"),
        ("tls: {cert: old.crt, key: absent.key}", "line 2"),
        ("users: {ann: {password_hash: plain}}", "line 2"),
    ],
)
def test_bad_settings(folder, check, content, cause):
    write_certificate(folder, "old", days=-1)
    checked = check(content)
    assert checked.returncode == 1
    assert cause in checked.stdout + checked.stderr


def test_risks_are_warnings(check):
    in_clear = check(USERS + "roles: {r: []}\nserver: {listen: ':0'}")
    assert in_clear.returncode == 0
    assert "warning credentials and data travel in clear" in in_clear.stdout
    assert "warning there is no authentication" in check("", "--http=:0", "--insecure").stdout


def test_an_issuer_that_refuses_connections(check):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        issuer = f"http://127.0.0.1:{unused.getsockname()[1]}"
        checked = check(f"oidc: {{issuer: '{issuer}', audience: flightgate}}")
    assert checked.returncode == 1
    assert "FAILED  oidc" in checked.stdout
