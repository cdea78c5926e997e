import json
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import ROOT, flightgate, running, serving

from .site import ANA_TOKEN, OPS_TOKEN, PASSWORD, Site, write_lake

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console") / "lake"
    write_lake(folder)
    return folder


@pytest.fixture(scope="package")
def site(lake, tmp_path_factory):
    with running("serve", lake, state=tmp_path_factory.mktemp("state")) as served:
        yield Site(served)


@pytest.fixture(scope="package")
def guarded(lake, tmp_path_factory):
    """A server where ana reads part of `sales`, and ops is an admin."""
    hashed = flightgate("hash-password", stdin=PASSWORD).stdout.strip()
    grant = {"read": "lake.main.sales", "where": "id < 2", "mask": {"card": "'hidden'"}}
    settings = {
        "server": {"http_hosts": ["gateway.example"]},
        "sources": {"lake": {"url": str(lake)}},
        "users": {
            "ana": {"password_hash": hashed, "token": ANA_TOKEN, "roles": ["analyst"]},
            "ops": {"token": OPS_TOKEN, "roles": ["operator"]},
        },
        "roles": {"analyst": [grant], "operator": [{"admin": "*"}]},
    }
    with serving(tmp_path_factory.mktemp("guarded"), json.dumps(settings)) as served:
        yield Site(served)


# Playwright holds the thread's event loop, so it must not outlast these tests.
@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which(ROOT / ".cache" / "services" / "chromium")
    assert program, "Chromium is missing; run `make browser`"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a site's console. The test fails if the page errs, or asks another host."""
    faults = []

    def open_page(site, **options):
        def on_message(message):
            # Chromium also logs each statement that the server refuses.
            refused = "status of" in message.text and message.location["url"].endswith("api/sql")
            if message.type in ("error", "warning") and not refused:
                faults.append(message.text)

        permissions = ["clipboard-read", "clipboard-write"]
        context = contexts.enter_context(browser.new_context(permissions=permissions, **options))
        page = context.new_page()
        page.on("console", on_message)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(site.url) or faults.append(r.url))
        page.goto(site.url)
        return page

    with ExitStack() as contexts:
        yield open_page
    assert faults == []


@pytest.fixture
def page(visit, site):
    return visit(site)
