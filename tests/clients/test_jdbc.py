import subprocess
from pathlib import Path

import pytest

from .process import ROOT

pytestmark = pytest.mark.jdbc

DRIVER = ROOT / ".cache" / "jdbc" / "flight-sql-jdbc-driver-18.3.0.jar"


@pytest.fixture(scope="module", params=["1", "auto"])
def report(gateway, request):
    assert DRIVER.exists(), "run: make jdbc"
    url = gateway.url.replace("grpc:", "jdbc:arrow-flight-sql:")
    command = [
        "java",
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "-Duser.timezone=UTC",
        f"--class-path={DRIVER}",
        Path(__file__).with_name("JdbcReport.java"),
        f"{url}?useEncryption=false&flightgate-endpoints={request.param}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(line.split(": ", 1) for line in done.stdout.splitlines())


def test_statements(report):
    assert (
        report["people"] == "1,Ada,10.50,1990-01-02 | 2,O'Neil,null,1969-12-31 | 3,null,-0.01,null"
    )
    assert report["decimal"] == "9,2"
    assert report["events"] == f"80000,{sum(range(80_000))}"
    assert "nobody" in report["error"]


def test_parameters(report):
    assert report["first binding"] == "2 | 3"
    assert report["second binding"] == "1"


def test_catalog_calls(report):
    assert report["product"].lower() == "flightgate"
    assert report["quote"] == '"'
    assert report["group by"] == "true"
    assert report["catalogs"] == "archive | lake"
    assert report["schemas"] == "lake,main"
    assert report["tables"] == "archive,people | lake,people"
    # The numbers are java.sql.Types: INTEGER, VARCHAR, DECIMAL and DATE.
    assert report["columns"] == "id,4 | name,12 | balance,3 | born,91"
    assert report["keys"] == ""


def test_sessions_are_apart(report):
    assert report["own session"] == "9,3"
    assert report["other session"] == "0,99"
