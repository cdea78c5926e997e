import time

import pytest

from .certificates import issue
from .gateways import PASSWORD, TOKEN, Site, Way
from .issuer import issuing, new_key


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("login")


@pytest.fixture(scope="package")
def authority(folder):
    return issue(folder / "ca", "CN=Test authority")


@pytest.fixture(scope="package")
def issuer(folder, authority):
    with issuing(issue(folder / "server", "CN=localhost", authority)) as running:
        yield running


@pytest.fixture(scope="package")
def site(folder, issuer):
    return Site(folder, issuer.url)


@pytest.fixture(scope="package")
def ways(site, folder, authority, issuer):
    """Every way in, and some that must not be, by name."""
    rogue = issue(folder / "rogue", "CN=Test authority")
    cat = issue(folder / "cat", "CN=cat,O=Example", authority)
    stranger = issue(folder / "stranger", "CN=cat,O=Elsewhere", authority)
    forged = issue(folder / "forged", "CN=cat,O=Example", rogue)
    lapsed = issue(folder / "lapsed", "CN=cat,O=Example", authority, days=-1)
    pat = {"user": "pat", "password": PASSWORD}
    with (
        site.serve("plain") as without,
        site.serve("tls", client_cert=False) as optional,
        site.serve("mutual", client_cert=True) as required,
    ):
        plain, tls, mutual, ca = without.url, optional.url, required.url, authority.cert
        yield {
            "password": Way(plain, "pat", **pat),
            "token": Way(plain, "tom", token=TOKEN),
            "oidc": Way(plain, "olive", token=issuer.token()),
            "tls_password": Way(tls, "pat", ca=ca, **pat),
            "tls_token": Way(tls, "tom", ca=ca, token=TOKEN),
            "tls_oidc": Way(tls, "olive", ca=ca, token=issuer.token()),
            "mutual": Way(mutual, "cat", ca=ca, identity=cat),
            "mutual_optional": Way(tls, "cat", ca=ca, identity=cat),
            "mutual_password": Way(mutual, "pat", ca=ca, identity=stranger, **pat),
            "nothing": Way(plain, refusal="needs credentials"),
            "wrong_password": Way(plain, refusal="is wrong", user="pat", password=TOKEN),
            "wrong_token": Way(mutual, refusal="not valid", ca=ca, identity=cat, token="guess"),
            "wrong_signature": Way(plain, refusal="signature", token=issuer.token(key=new_key())),
            "expired": Way(tls, refusal="expired", ca=ca, token=issuer.token(exp=time.time() - 5)),
            "untrusted_server": Way(tls, ca=rogue.cert, token=TOKEN),
            "unencrypted": Way(tls.replace("+tls", ""), token=TOKEN),
            "no_certificate": Way(mutual, ca=ca, token=TOKEN),
            "forged_certificate": Way(mutual, ca=ca, identity=forged),
            "lapsed_certificate": Way(mutual, ca=ca, identity=lapsed),
            "unknown_certificate": Way(mutual, refusal="no user has", ca=ca, identity=stranger),
        }
