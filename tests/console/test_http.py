import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import eventually, serving

from .site import ANA_TOKEN, ENDLESS, OPS_TOKEN, PASSWORD, Site

PAGES = ["/", "/assets/main.js", "/api/server", "/metrics"]
ANA = {"Authorization": f"Bearer {ANA_TOKEN}"}
OPS = {"Authorization": f"Bearer {OPS_TOKEN}"}


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def statuses(site, headers):
    answers = [site.gateway.ask(path, headers) for path in PAGES] + [site.sql("SELECT 1", headers)]
    return {answer.status for answer in answers}


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:80", "[::1]"])
def test_localhost_and_addresses_are_served(site, host):
    assert statuses(site, {"Host": host}) == {200}


@pytest.mark.parametrize("host", ["other.example", "localhost.example:80", "127.0.0.1.example"])
def test_other_hosts_get_only_the_health_check(site, host):
    assert statuses(site, {"Host": host}) == {403}
    assert site.gateway.ask("/healthz", {"Host": host}).text == "ok\n"


def test_a_configured_host_is_served(guarded):
    assert statuses(guarded, {"Host": "Gateway.example:8080", **ANA}) == {200}
    assert statuses(guarded, {"Host": "www.gateway.example", **ANA}) == {403}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_origins_are_refused_before_any_login(site, guarded, headers):
    assert statuses(site, headers) == statuses(guarded, headers) == {403}


def test_a_link_may_lead_to_the_page_only(site):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert site.gateway.ask("/", link).status == 200
    assert site.gateway.ask("/api/server", link).status == site.sql("SELECT 1", link).status == 403
    assert statuses(site, {"Origin": site.url.rstrip("/")}) == {200}


def test_answers_cannot_be_framed_cached_or_shared(site):
    for answer in [
        site.gateway.ask("/"),
        site.sql("SELECT 1"),
        site.gateway.ask("/assets/missing.js"),
    ]:
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert answer.headers["Cache-Control"] == "no-store"
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert "Access-Control-Allow-Origin" not in answer.headers


def test_all_but_the_health_check_needs_credentials(guarded):
    assert statuses(guarded, {}) == {401}
    assert guarded.gateway.ask("/").headers["WWW-Authenticate"].startswith("Basic ")
    assert guarded.gateway.ask("/healthz").status == 200
    for headers in [ANA, basic("ana", PASSWORD), basic("", ANA_TOKEN)]:
        assert statuses(guarded, headers) == {200}
    assert guarded.gateway.ask("/", basic("ops", PASSWORD)).status == 401
    assert guarded.gateway.ask("/", basic("", PASSWORD)).status == 401


def test_a_session_serves_only_its_user(guarded):
    session = guarded.sql("SET timezone = 'Asia/Tokyo'", OPS).json()["session"]
    assert guarded.sql("SHOW timezone", OPS, session=session).json()["rows"] == [["Asia/Tokyo"]]
    assert guarded.sql("SHOW timezone", ANA, session=session).json()["code"] == "FailedPrecondition"


def test_bad_requests_name_their_fault(site):
    as_json = {"Content-Type": "application/json"}
    for answer, fault in [
        (site.sql("SELECT 1", {"Content-Type": "text/plain"}), "Content-Type"),
        (site.gateway.ask("/api/sql", as_json, "SELECT 1"), "must be JSON"),
        (site.gateway.ask("/api/sql", as_json, " " * (2**21 + 1)), "larger than 2 MiB"),
        (site.sql("SELECT 1", max_rows=10_001), "max_rows"),
    ]:
        assert answer.status == 400
        assert fault in answer.json()["error"]


@pytest.mark.parametrize(
    ("sql", "rows", "cut"),
    [
        ("FROM range(1000)", 1000, None),
        ("FROM range(1001)", 1000, "1000 rows"),
        ("FROM range(1000000000000)", 1000, "1000 rows"),
        ("SELECT repeat('x', 1000000) FROM range(9)", 4, "4 MiB"),
        ("SELECT {'a': [repeat('x', 5000000)]}", 0, "4 MiB"),
    ],
)
def test_a_result_says_whether_it_is_cut(site, sql, rows, cut):
    result = site.sql(sql).json()
    assert (len(result["rows"]), result.get("cut")) == (rows, cut)


def test_shutdown_ends_a_statement_that_outlasts_the_drain(lake, tmp_path):
    config = f"server: {{drain_timeout: 100ms}}\nsources: {{lake: {{url: '{lake}'}}}}"
    with ThreadPoolExecutor() as pool:
        with serving(tmp_path, config) as served:
            site = Site(served)
            answer = pool.submit(site.sql, ENDLESS)
            listing = "SELECT sql FROM system.queries"
            eventually(lambda: [ENDLESS] in site.sql(listing).json()["rows"])
        assert served.process.returncode == 0
        assert answer.exception() or answer.result().status != 200
