"""hash-password and completion, on a real terminal."""

import os
import pty
import subprocess
import termios
from contextlib import contextmanager

import pytest
from pyarrow import flight

from tests.clients.process import BINARY

from .deployment import eventually, flightgate, serving


class Terminal:
    def __init__(self, keyboard):
        self.keyboard, self.screen = keyboard, ""

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, text):
        while text not in self.screen:
            self.screen += os.read(self.keyboard, 4096).decode()

    def echoes(self):
        return bool(termios.tcgetattr(self.keyboard)[3] & termios.ECHO)


@contextmanager
def on_terminal(*command, **options):
    keyboard, device = pty.openpty()
    streams = {"stdin": device, "stdout": device, "stderr": device} | options
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        try:
            yield Terminal(keyboard), process
        finally:
            process.kill()
            os.close(keyboard)
            os.close(device)


def hash_typed(*passwords):
    with on_terminal(BINARY, "hash-password", stdout=subprocess.PIPE) as (terminal, process):
        for prompt, password in zip(["Password: ", "Again: "], passwords, strict=True):
            terminal.expect(prompt)
            eventually(lambda: not terminal.echoes())
            terminal.type(password + "\n")
        printed = process.communicate()[0].decode()
        assert passwords[0] not in terminal.screen
        assert terminal.echoes()
        return process.returncode, printed


def test_hashes_log_in(folder):
    (folder / "typed").write_text(hash_typed("sésame ", "sésame ")[1])
    (folder / "piped").write_text(flightgate("hash-password", stdin="sésame \n").stdout)
    users = "".join(
        f"  {name}:\n    password_hash: ${{file:{name}}}\n" for name in ("typed", "piped")
    )
    with (
        serving(folder, "sources: {lake: lake}\nusers:\n" + users) as site,
        site.connect() as client,
    ):
        for name in "typed", "piped":
            assert client.authenticate_basic_token(name, "sésame ")[1].startswith(b"Bearer ")
        with pytest.raises(flight.FlightUnauthenticatedError):
            client.authenticate_basic_token("typed", "sésame")


def test_bad_passwords_give_no_hash():
    assert hash_typed("first", "second") == (1, "")
    for stdin, cause in ("\n", "empty"), ("a\nb\n", "one line"), ("x" * 5000, "at most"):
        refused = flightgate("hash-password", stdin=stdin)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert cause in refused.stderr


def test_an_interrupted_prompt_restores_the_echo():
    with on_terminal(BINARY, "hash-password") as (terminal, process):
        eventually(lambda: not terminal.echoes())
        process.terminate()
        assert process.wait() == 130
        assert terminal.echoes()


def test_tab_completes_in_bash(folder):
    (folder / "bin").mkdir()
    (folder / "bin" / "flightgate").symlink_to(BINARY)
    env = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "HOME": str(folder), "TERM": "dumb"}
    with on_terminal("bash", "--norc", "-i", cwd=folder, env=env) as (terminal, _):
        terminal.type("source <(flightgate completion bash)\n")
        for keys, completed in [
            ("hash\t", "hash-password"),
            ("serve --drai\t", "serve --drain-timeout"),
            ("query --format pa\t", "query --format parquet"),
            ("serve dep\tp\t", "serve depot/parts.parquet"),
        ]:
            terminal.type(f"flightgate {keys}\x01printf '%s_' \n")  # Ctrl-A goes to the start
            terminal.screen = ""
            terminal.expect("flightgate_")
            terminal.expect("flightgate_" + completed.replace(" ", "_") + "_")
