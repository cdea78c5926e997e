"""hash-password, completion and results, on a real terminal."""

import json
import os
import pty
import subprocess
import termios
from contextlib import contextmanager

import pytest
from pyarrow import flight

from tests.harness import BINARY, eventually, flightgate, serving

from .files import write_table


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
        site.flight() as client,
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


CONTROLS = "\x1b]0;title\x07\x9b2J\x7f\r\u202e"


def screen_of(*args):
    """Returns all that a command shows, with the terminal's own line ends undone."""
    with on_terminal("sh", "-c", '"$@"; echo THE END', "sh", BINARY, *args) as (terminal, _):
        terminal.expect("THE END")
    # The line of progress appears only on a busy machine.
    return terminal.screen.replace("\r\n", "\n").split("\r\x1b[K")[-1].split("THE END")[0]


@pytest.mark.parametrize("output", [[], ["--output", "/dev/stdout"]])
@pytest.mark.parametrize("form", ["table", "csv", "json", "jsonl"])
def test_a_terminal_gets_no_control_characters(folder, form, output):
    write_table(folder / "lake", "odd", **{"n" + CONTROLS: ["v" + CONTROLS]})
    query = ["query", "--source", folder / "lake", "--format", form, "FROM odd"]
    screen = screen_of(*query, *output)
    assert screen.count("title") == 2
    assert screen.replace("\n", "").isprintable()
    if form == "jsonl":
        assert json.loads(screen.splitlines()[0]) == {"n" + CONTROLS: "v" + CONTROLS}


def test_a_pipe_gets_them_exactly(folder):
    write_table(folder / "lake", "odd", n=[CONTROLS])
    query = [BINARY, "query", "--source", folder / "lake", "FROM odd", "--format"]
    assert subprocess.check_output([*query, "csv"]).decode() == f'n\n"{CONTROLS}"\n'
    assert json.loads(subprocess.check_output([*query, "json"])) == [{"n": CONTROLS}]


def test_errors_and_binary_formats_cannot_drive_a_terminal(folder):
    write_table(folder / "lake", "odd", n=[CONTROLS])
    query = ["query", "--source", folder / "lake"]
    for args, cause in [
        (["SELECT n::INT FROM odd"], "title"),
        (["--format", "arrow", "--output", "/dev/stdout", "FROM odd"], "not for a terminal"),
    ]:
        screen = screen_of(*query, *args)
        assert cause in screen
        assert screen.replace("\n", "").isprintable()
