import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pyarrow import flight

import flightgate
from tests.harness import eventually

from .echo import Echo
from .gateways import PASSWORD, TOKEN, WHO
from .issuer import new_key
from .test_ways_in import with_pyarrow

DISCOVERY = "/.well-known/openid-configuration"


def outcome(url, **credentials):
    try:
        return flightgate.read_table(url, WHO, **credentials)["owner"].to_pylist()
    except flightgate.Error as error:
        return error


def test_bad_tokens_are_refused_and_logged_without_secrets(ways, site, issuer):
    url = ways["oidc"].url
    bad = [
        (issuer.token(key=new_key()), "signature"),
        (issuer.token(algorithm="none"), "signature"),
        (issuer.token(algorithm="HS256", key="k" * 32), "signature"),
        (issuer.token(iss=f"{issuer.url}/other"), "another issuer"),
        (issuer.token(aud="other"), "another audience"),
        (issuer.token(aud=None), "another audience"),
        (issuer.token(exp=int(time.time()) - 1), "expired"),
        (issuer.token(exp=None), "expired"),
        (issuer.token(nbf=int(time.time()) + 1800), "not valid yet"),
        (issuer.token(email=None), "names the user"),
        (issuer.token(email_verified=False), "not verified"),
        ("not.a.token", "malformed"),
    ]
    with ThreadPoolExecutor(len(bad) + 1) as pool:
        swapped = pool.submit(outcome, url, user=TOKEN, password=PASSWORD)
        errors = list(pool.map(lambda case: outcome(url, token=case[0]), bad))
    assert "is wrong" in str(swapped.result())
    log = site.log("plain").read_text()
    assert TOKEN not in log
    assert PASSWORD not in log
    for (token, reason), error in zip(bad, errors, strict=True):
        assert isinstance(error.__cause__, flight.FlightUnauthenticatedError)
        assert reason in str(error)
        assert reason in log
        assert token not in log + str(error)


def test_roles_and_claims_come_from_the_token(ways, issuer):
    url = ways["oidc"].url
    assert outcome(url, token=issuer.token(owner="cat", aud=["a", "flightgate"])) == ["cat"]
    assert outcome(url, token=issuer.token(owner=None)) == []
    # The name of a configured user brings none of that user's roles.
    assert "has no role" in str(outcome(url, token=issuer.token(email="tom", realm=None)))


def test_claims_too_large_for_a_login_token(ways, issuer):
    token = issuer.token(groups=[secrets.token_urlsafe(30) for _ in range(200)])
    assert with_pyarrow(replace(ways["oidc"], token=token)) == ["olive", "09"]


def test_login_token_ends_with_the_oidc_token(ways, issuer):
    url, expires = ways["oidc"].url, int(time.time()) + 3
    echo = Echo("authorization", "authorization")
    header = (b"authorization", f"Bearer {issuer.token(exp=expires)}".encode())
    with flight.connect(url, middleware=[echo]) as client:
        options = flight.FlightCallOptions(headers=[header])
        client.get_schema(flight.FlightDescriptor.for_command(WHO), options)
    login = echo.kept["authorization"].removeprefix("Bearer ")
    assert login.encode() not in header[1]
    assert outcome(url, token=login) == ["olive"]
    time.sleep(max(0, expires - time.time()))
    assert "login has expired" in str(outcome(url, token=login))


def test_issuer_that_is_down_then_changes_its_key(site, issuer, monkeypatch):
    monkeypatch.setattr(issuer, "failing", {DISCOVERY, "/keys"})
    with site.serve("outage") as gateway:

        def attempt():
            return outcome(gateway.url, token=issuer.token())

        assert isinstance(attempt(), flightgate.UnavailableError)
        assert outcome(gateway.url, token=TOKEN) == ["tom"]
        issuer.failing.remove(DISCOVERY)
        eventually(lambda: "fetching keys" in str(attempt()))
        assert isinstance(attempt(), flightgate.UnavailableError)
        issuer.failing.clear()
        assert attempt() == ["olive"]
        monkeypatch.setattr(issuer, "key", new_key())
        monkeypatch.setattr(issuer, "key_id", "second")
        assert attempt() == ["olive"]
