"""Each way in, from each client. Those with a session must keep a SET."""

import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest
from adbc_driver_flightsql import DatabaseOptions, dbapi
from pyarrow import flight

import flightgate
from tests.harness import BINARY, ROOT

from .echo import Echo
from .gateways import WHO, ZONE

SET = "SET timezone = 'Asia/Tokyo'"


def pem(way):
    files = [way.ca, way.identity and way.identity.cert, way.identity and way.identity.key]
    return [file and file.read_bytes() for file in files]


def with_adbc(way):
    ca, cert, key = (content and content.decode() for content in pem(way))
    options = {
        "username": way.user,
        "password": way.password,
        DatabaseOptions.AUTHORIZATION_HEADER.value: way.token and f"Bearer {way.token}",
        DatabaseOptions.TLS_ROOT_CERTS.value: ca,
        DatabaseOptions.MTLS_CERT_CHAIN.value: cert,
        DatabaseOptions.MTLS_PRIVATE_KEY.value: key,
    }
    given = {name: value for name, value in options.items() if value}
    with dbapi.connect(way.url, given, autocommit=True) as opened, opened.cursor() as cursor:
        cursor.execute(SET)
        return [row[0] for sql in (WHO, ZONE) for row in cursor.execute(sql).fetchall()]


def with_pyarrow(way):
    ca, cert, key = pem(way)
    with flight.connect(
        way.url,
        tls_root_certs=ca,
        cert_chain=cert,
        private_key=key,
        middleware=[Echo("set-cookie", "cookie")],
    ) as client:
        headers = [(b"authorization", f"Bearer {way.token}".encode())] if way.token else []
        if way.user:
            headers = [client.authenticate_basic_token(way.user, way.password)]
        options = flight.FlightCallOptions(headers=headers)
        tables = []
        for sql in WHO, SET, ZONE:
            info = client.get_flight_info(flight.FlightDescriptor.for_command(sql), options)
            tables.append(client.do_get(info.endpoints[0].ticket, options).read_all())
        return tables[0][0].to_pylist() + tables[2][0].to_pylist()


def with_package(way):
    ca, cert, key = pem(way)
    with flightgate.connect(
        way.url,
        token=way.token,
        user=way.user,
        password=way.password,
        tls_root_certs=ca,
        tls_cert=cert,
        tls_key=key,
        settings={"timezone": "Asia/Tokyo"},
    ) as gateway:
        return [value for sql in (WHO, ZONE) for value in gateway.read_table(sql)[0].to_pylist()]


def with_command(way):
    flags = {"--user": way.user, "--ca": way.ca}
    if way.identity:
        flags |= {"--cert": way.identity.cert, "--key": way.identity.key}
    given = [f"{flag}={value}" for flag, value in flags.items() if value]
    secrets = {"FLIGHTGATE_TOKEN": way.token or "", "FLIGHTGATE_PASSWORD": way.password or ""}
    done = subprocess.run(
        [BINARY, "query", "--server", way.url, *given, "-f", "csv", f"{SET}; {WHO}; {ZONE}"],
        env=os.environ | secrets,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise flightgate.Error(done.stderr)
    return done.stdout.splitlines()[1::2]


def check(ways, outcomes):
    assert outcomes.keys() == ways.keys()
    for name, way in ways.items():
        outcome = outcomes[name]
        if way.owner:
            assert outcome == f"{way.owner} 09", name
        else:
            assert outcome.startswith("refused: "), name
            assert way.refusal in outcome, name


def test_python_clients_and_the_command(ways):
    def attempt(client, way):
        try:
            return " ".join(client(way))
        except (dbapi.Error, flight.FlightError, flightgate.Error) as error:
            return f"refused: {error}"

    clients = [with_adbc, with_pyarrow, with_package, with_command]
    # Together, since refusals are slow.
    with ThreadPoolExecutor(16) as pool:
        begun = [
            {name: pool.submit(attempt, client, way) for name, way in ways.items()}
            for client in clients
        ]
    for client, attempts in zip(clients, begun, strict=True):
        print(client.__name__)
        check(ways, {name: each.result() for name, each in attempts.items()})


def jdbc_url(way):
    properties = {
        "useEncryption": "true" if way.url.startswith("grpc+tls:") else "false",
        "user": way.user,
        "token": way.token,
        "tlsRootCerts": way.ca,
        "clientCertificate": way.identity and way.identity.cert,
        "clientKey": way.identity and way.identity.key,
    }
    given = {name: value for name, value in properties.items() if value is not None}
    return f"jdbc:arrow-flight-sql://{way.url.split('//')[1]}?{urlencode(given, quote_via=quote)}"


@pytest.mark.jdbc
def test_jdbc(ways):
    driver = ROOT / ".cache" / "jdbc" / "flight-sql-jdbc-driver-18.3.0.jar"
    assert driver.exists(), "run: make jdbc"
    options = ["--add-opens=java.base/java.nio=ALL-UNNAMED", "-XX:TieredStopAtLevel=1"]
    program = Path(__file__).with_name("JdbcLogins.java")
    done = subprocess.run(
        ["java", *options, f"--class-path={driver}", program, SET, WHO, ZONE],
        input="".join(f"{n}\t{jdbc_url(way)}\t{way.password or ''}\n" for n, way in ways.items()),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    check(ways, dict(line.split("\t") for line in done.stdout.splitlines()))


@pytest.mark.parametrize("heading", ["ADBC", "pyarrow.flight", "Python, Spark and Ray"])
def test_recipe(ways, heading, monkeypatch):
    way = ways["tls_password"]
    section = (ROOT / "docs/guides/authentication.md").read_text().split(f"### {heading}\n")[1]
    code = section.split("```python\n")[1].split("```")[0].replace("SELECT * FROM notes", WHO)
    monkeypatch.chdir(way.ca.parent)
    variables = {"password": way.password}
    exec(code.replace("grpc+tls://gate.example.com:32010", way.url), variables)
    assert variables["table"].to_pylist() == [{"owner": "pat"}]


def test_spark_source(ways):
    from pyspark.sql.datasource import CaseInsensitiveDict

    from flightgate.spark._source import PlainSource

    way = ways["mutual_password"]
    options = {"url": way.url, "query": WHO, "user": way.user, "password": way.password}
    options |= {
        "tls_root_certs": way.ca,
        "tls_cert": way.identity.cert,
        "tls_key": way.identity.key,
    }
    source = PlainSource(CaseInsensitiveDict({name: str(v) for name, v in options.items()}))
    reader = source.reader(source.schema())
    # As on its way to an executor.
    partitions = pickle.loads(pickle.dumps(reader.partitions()))
    rows = [row for each in partitions for batch in reader.read(each) for row in batch.to_pylist()]
    assert rows == [{"owner": "pat"}]


def test_command_asks_for_the_password(ways):
    way = ways["password"]
    keyboard, terminal = os.openpty()
    command = [BINARY, "query", "--server", way.url, "--user", way.user, "-f", "csv", WHO]
    with subprocess.Popen(
        command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE
    ) as query:
        os.close(terminal)
        assert os.read(keyboard, 100) == b"Password for pat: "
        os.write(keyboard, f"{way.password}\n".encode())
        assert query.communicate()[0].split() == [b"owner", b"pat"]
    os.close(keyboard)


@pytest.mark.parametrize(
    ("flags", "answer"),
    [
        (["--token-file", "token"], "tom"),
        (["--token-file", "secret"], "cannot read --token-file"),
        (["--token", "secret", "--user", "pat"], "can't be used together"),
        (["--user", "pat"], "set FLIGHTGATE_PASSWORD"),
        (["--ca", "token"], "grpc+tls://"),
        (["--cert", "token"], "must be used together"),
    ],
)
def test_command_flags(ways, tmp_path, flags, answer):
    (tmp_path / "token").write_text(f"{ways['token'].token}\n")
    command = [BINARY, "query", "--server", ways["token"].url, *flags, WHO]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert answer in done.stdout + done.stderr
    assert "secret" not in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"user": "pat"},
        {"user": "pat", "password": "p", "token": "t"},
        {"tls_key": b"k"},
        {"tls_cert": b"c", "tls_key": b"k"},
    ],
)
def test_package_refuses_half_a_login(options):
    with pytest.raises(ValueError, match=r"give|needs"):
        flightgate.connect(**options)
