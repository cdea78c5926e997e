"""Gateways that ask who is calling, and the ways into them."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from tests.harness import Gateway, flightgate, running

from .certificates import Identity

PASSWORD = "correct: horse & battery"
TOKEN = "the-token-of-tom"
# Each user sees one row, which tells who the gateway took the caller for.
WHO = "SELECT owner FROM notes"
ZONE = "SELECT strftime(TIMESTAMPTZ '2024-01-01 00:00:00+00', '%H')"

_CONFIGURATION = """
sources:
  lake: {{url: ./lake}}
users:
  pat: {{password_hash: "{hash}", roles: [own_rows], claims: {{owner: pat}}}}
  tom: {{token: {token}, roles: [own_rows], claims: {{owner: tom}}}}
  {cat}
oidc:
  issuer: {issuer}
  audience: flightgate
  user_claim: email
  roles_claim: realm.roles
  ca: ca.pem
roles:
  own_rows:
    - {{read: lake.main.notes, where: "owner = claim('owner')"}}
{tls}
"""
_CAT = 'cat: {certificate: "CN=cat,O=Example", roles: [own_rows], claims: {owner: cat}}'
_TLS = "tls: {cert: server.pem, key: server.key, client_ca: ca.pem, require_client_cert: %s}"


class Site:
    def __init__(self, folder: Path, issuer: str) -> None:
        self.folder, self._issuer = folder, issuer
        (folder / "lake").mkdir()
        (folder / "lake" / "notes.csv").write_text("id,owner\n1,pat\n2,tom\n3,olive\n4,cat\n")
        self._hash = flightgate("hash-password", stdin=PASSWORD).stdout.strip()

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def serve(self, name: str, client_cert: bool | None = None) -> AbstractContextManager[Gateway]:
        """Use TLS if it is said whether a client certificate is required."""
        text = _CONFIGURATION.format(
            hash=self._hash,
            token=TOKEN,
            issuer=self._issuer,
            cat="" if client_cert is None else _CAT,
            tls="" if client_cert is None else _TLS % client_cert,
        )
        path = self.folder / f"{name}.yaml"
        path.write_text(text)
        return running("serve", "--config", path, state=self.folder / name, log=self.log(name))


@dataclass(frozen=True)
class Way:
    """One attempt to get in. It is let in as `owner`, or refused with `refusal`."""

    url: str
    owner: str | None = None
    refusal: str = ""
    user: str | None = None
    password: str | None = None
    token: str | None = None
    ca: Path | None = None
    identity: Identity | None = None
