"""Follows docs/tutorial.md: each block of code must print the block of text after it."""

import os
import shlex
import subprocess
import sys
from contextlib import ExitStack

from tests.harness import BINARY, attached, launch

from .pages import DOCS, code_blocks, pattern

# The page shows the default addresses, while a test's gateway takes free ports.
FLIGHT, HTTP = "grpc://127.0.0.1:32010", "http://127.0.0.1:32011"
INTERPRETERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-W", "error", "-c"]}


def test_the_tutorial_prints_what_it_shows(tmp_path, tmp_path_factory, monkeypatch):
    on_path = tmp_path_factory.mktemp("bin")
    (on_path / "flightgate").symlink_to(BINARY.resolve())
    monkeypatch.setenv("PATH", str(on_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.chdir(tmp_path)
    blocks = code_blocks(DOCS / "tutorial.md")
    gateway = None
    with ExitStack() as started:
        for (language, code), (_, shown) in zip(blocks[::2], blocks[1::2], strict=True):
            if code.startswith("flightgate serve"):
                gateway = started.enter_context(attached(launch(*shlex.split(code)[1:])))
                printed = gateway.banner.replace(gateway.url, FLIGHT)
                printed = printed.replace(gateway.http_url, HTTP)
            else:
                command = aimed_at(gateway.url, code) if gateway else code
                printed = subprocess.check_output([*INTERPRETERS[language], command], text=True)
            assert pattern(shown).fullmatch(printed), f"{code}\nprinted:\n{printed}"
    assert gateway


def aimed_at(url: str, code: str) -> str:
    return code.replace(FLIGHT, url).replace("flightgate query", f"flightgate query --server {url}")
