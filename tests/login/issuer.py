"""An OIDC issuer on loopback, whose tokens PyJWT signs."""

import json
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .certificates import Identity


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self, url: str) -> None:
        self.url, self.key, self.key_id = url, new_key(), "first"
        self.failing: set[str] = set()

    def token(self, *, key: Any = None, algorithm: str = "RS256", **changes: object) -> str:
        """Return a valid token, but for the changes. A claim that is None is left out."""
        claims = {
            "iss": self.url,
            "aud": "flightgate",
            "exp": int(time.time()) + 3600,
            "sub": "1234",
            "email": "olive@example.com",
            "realm": {"roles": ["own_rows", "unknown_here"]},
            "owner": "olive",
        } | changes
        return jwt.encode(
            {name: value for name, value in claims.items() if value is not None},
            "" if algorithm == "none" else key or self.key,
            algorithm,
            headers={"kid": self.key_id},
        )

    def document(self, path: str) -> object:
        if path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            return {"keys": [key | {"kid": self.key_id}]}
        return {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}


@contextmanager
def issuing(identity: Identity) -> Iterator[Issuer]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path in issuer.failing:
                self.send_error(503)
                return
            body = json.dumps(issuer.document(self.path)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(identity.cert, identity.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        issuer = Issuer(f"https://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield issuer
        finally:
            server.shutdown()
