"""Copies the snippets from the page, and runs them as they are."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.harness import BINARY, serving
from tests.login.certificates import issue

from .site import ANA_TOKEN, PASSWORD, Site

PYTHON = [sys.executable, "-c"]
PROGRAMS = {"ADBC": PYTHON, "pyarrow": PYTHON, "Command line": ["sh", "-c"]}


def copied(page, title):
    card = page.get_by_role("region", name=title)
    card.get_by_role("button").click()
    expect(card.get_by_role("button")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def check_snippets(page, folder=None, **variables):
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **variables}
    for title, program in PROGRAMS.items():
        command = [*program, copied(page, title)]
        assert "sales" in subprocess.check_output(command, cwd=folder, env=environment, text=True)


def test_without_a_login(site, page):
    page.get_by_role("link", name="Connect").click()
    check_snippets(page)
    address = site.gateway.url.removeprefix("grpc://")
    jdbc = f"jdbc:arrow-flight-sql://{address}?useEncryption=false&flightgate-endpoints=auto"
    assert copied(page, "JDBC") == jdbc


@pytest.mark.parametrize(
    ("login", "name", "secret"), [("Password", "ana", PASSWORD), ("Token", "", ANA_TOKEN)]
)
def test_they_log_in_as_the_browser_did(visit, guarded, login, name, secret):
    page = visit(guarded, http_credentials={"username": name, "password": secret})
    page.get_by_role("link", name="Connect").click()
    expect(page.get_by_label(login)).to_be_checked()
    check_snippets(page, **{f"FLIGHTGATE_{login.upper()}": secret})
    assert secret not in page.content()
    page.get_by_label("Token").check()
    assert copied(page, "JDBC").endswith("&token=YOUR_TOKEN")


def test_with_mutual_tls(visit, lake, tmp_path):
    authority = issue(tmp_path / "ca", "CN=authority")
    server = issue(tmp_path / "server", "CN=server", authority)
    client = issue(tmp_path / "client", "CN=ana", authority)
    settings = {
        "sources": {"lake": {"url": str(lake)}},
        "tls": {"cert": server.cert, "key": server.key, "client_ca": authority.cert},
        "users": {"ana": {"certificate": "ana", "roles": ["reader"]}},
        "roles": {"reader": [{"read": "lake"}]},
    }
    with serving(tmp_path, json.dumps(settings, default=str)) as served:
        shown = {"origin": served.http_url, "certPath": client.cert, "keyPath": client.key}
        page = visit(Site(served), client_certificates=[shown], ignore_https_errors=True)
        page.get_by_role("link", name="Connect").click()
        expect(page.get_by_label("Certificate")).to_be_checked()
        roots = str(authority.cert)
        check_snippets(page, tmp_path, SSL_CERT_FILE=roots, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=roots)
        assert "useEncryption=true" in copied(page, "JDBC")
