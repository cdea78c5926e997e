import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from tests.harness import ROOT, running

pytestmark = pytest.mark.jdbc

HERE = Path(__file__).parent
EVERY_TYPE = (ROOT / "tests" / "protocol" / "testdata" / "every_type.sql").read_text()
SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INT REFERENCES customers ON DELETE CASCADE);
"""


def java(version, program, argument, zone="UTC"):
    driver = ROOT / ".cache" / "jdbc" / f"flight-sql-jdbc-driver-{version}.jar"
    assert driver.exists(), "run: make jdbc"
    options = ["--add-opens=java.base/java.nio=ALL-UNNAMED", "-XX:TieredStopAtLevel=1"]
    command = ["java", *options, f"-Duser.timezone={zone}", f"--class-path={driver}"]
    done = subprocess.run(
        [*command, HERE / program, argument], capture_output=True, encoding="utf-8", timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def address(sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jdbc")
    with closing(sqlite3.connect(folder / "shop.db")) as shop:
        shop.executescript(SHOP)
    (folder / "types").mkdir()
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.sql(EVERY_TYPE).write_parquet(str(folder / "types" / "stored.parquet"))
    more = [f"shop=sqlite:{folder / 'shop.db'}", folder / "types"]
    with running("serve", *sources, *more, state=folder / "state") as served:
        with (
            served.connect() as connection,
            connection.cursor() as cursor,
        ):
            cursor.execute(f"CREATE VIEW every_type AS {EVERY_TYPE}")
            cursor.execute("CREATE VIEW stored_types AS FROM types.stored")
        yield served.url.removeprefix("grpc://")


@pytest.fixture(
    scope="module",
    params=[("18.3.0", "UTC", "1"), ("18.3.0", "Asia/Kolkata", "auto"), ("15.0.2", "UTC", "auto")],
    ids="-".join,
)
def report(address, request):
    version, zone, endpoints = request.param
    url = f"jdbc:arrow-flight-sql://{address}?useEncryption=false&flightgate-endpoints={endpoints}"
    lines = java(version, "JdbcReport.java", url, zone).splitlines()
    return dict(line.split(": ", 1) for line in lines) | {"version": version, "zone": zone}


@pytest.mark.parametrize("version", ["18.3.0", "15.0.2"])
def test_recipe(address, version):
    assert java(version, "recipes/Recipe.java", address) == "1 Ada\n2 O'Neil\n"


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
    assert report["catalogs"] == "archive | lake | shop | types"
    assert report["schemas"] == "lake,main"
    assert report["tables"] == "archive,people | lake,people"
    # The numbers are java.sql.Types: INTEGER, VARCHAR, DECIMAL and DATE.
    assert report["columns"] == "id,4 | name,12 | balance,3 | born,91"
    assert report["keys"] == ""


def test_sessions_are_apart(report):
    assert report["own session"] == "9,3"
    # Driver 15.0.2 has no property "catalog".
    assert report["other session"] == ("0,3" if report["version"] == "15.0.2" else "0,99")


# Each column's value, then its precision and scale.
VALUES = {
    "boolean": ("true", "1,0"),
    "tinyint": ("-128", "3,0"),
    "smallint": ("-32768", "5,0"),
    "integer": ("-2147483648", "10,0"),
    "bigint": ("-9223372036854775808", "19,0"),
    "hugeint": ("9223372036854775807", "19,0"),
    "utinyint": ("255", "5,0"),
    "usmallint": ("65535", "10,0"),
    "uinteger": ("4294967295", "19,0"),
    "ubigint": ("18446744073709551615", "20,0"),
    "float": ("1.5", "24,0"),
    "double": ("-2.25", "53,0"),
    "decimal": ("1234567.125", "20,3"),
    "varchar": ("zoë", "2147483647,0"),
    "blob": ("[97, 98, 99]", "2147483647,0"),
    "uuid": ("00112233-4455-6677-8899-aabbccddeeff", "36,0"),
    "json": ('{"a":1}', "2147483647,0"),
    "date": ("2024-02-29", "10,0"),
    "list": ("[255, null]", "0,0"),
    "fixed": ("[1, 2]", "0,0"),
    "struct": ('{"a":1,"b":"x"}', "0,0"),
    "map": ('{"k":1}', "0,0"),
}
MOMENT = "2024-07-01 12:34:56.789012"
# The driver's getObject shifts these unless the JVM is in UTC.
CLOCKS = {
    "time": ("12:34:56.789", "15,6"),
    "time_ns": ("12:34:56.789", "18,9"),
    "timestamp_s": ("2024-07-01 12:34:56.0", "19,0"),
    "timestamp_ms": ("2024-07-01 12:34:56.789", "23,3"),
    "timestamp": (MOMENT, "26,6"),
    "timestamp_ns": (MOMENT + "345", "29,9"),
    "timestamptz": (MOMENT, "26,6"),
}


def test_every_type(report):
    for column, (value, size) in (VALUES | (CLOCKS if report["zone"] == "UTC" else {})).items():
        seen = [report[f"plain {column} {what}"] for what in ("1", "2", "size")]
        assert seen == [value, "null", size], column
        if column != "hugeint":  # which DuckDB stores in Parquet as a double
            assert report[f"stored {column} 1"] == value
    assert report["unsigned=keep"] == "-1 | null"


def test_timestamps_in_any_jvm_zone(report):
    for column in ("timestamp", "timestamptz"):
        assert report[f"clock {column} as text"] == MOMENT
        assert report[f"timeZone=UTC {column} as timestamp"] == MOMENT


def test_what_each_driver_cannot_read(report):
    old = report["version"] == "15.0.2"
    assert ("Unsupported vector type" if old else "P1M2D PT3S") in report["interval"]
    assert (MOMENT if old else "not implemented") in report["zoned timestamptz 1"]
    assert report["compression=lz4"].startswith("failed")
    assert report["compression=zstd"].startswith("failed")


def test_typed_parameters(report):
    for topic in ("int to integer", "long to integer", "int to bigint"):
        assert report[f"bound {topic}"] == "2"
    assert report["bound large long to integer"] == ""
    for topic in [
        "int to utinyint",
        "float",
        "double",
        "boolean",
        "decimal",
        "date",
        "timestamp",
        "timestamptz",
    ]:
        assert report[f"bound {topic}"] == "1", topic


def test_keys_and_views(report):
    assert report["primary key"] == "id,1"
    for topic in ("imported", "exported", "cross"):
        assert report[topic] == "customers,id,orders,customer,0"
    assert report["views"] == "every_type | stored_types"
    assert report["origin"] == "lake.main.people"


def test_every_metadata_getter(report):
    """The driver itself implements none of those that fail."""
    changes = ("Deletes", "Inserts", "Updates")
    unimplemented = {"supportsResultSetHoldability", "supportsTransactionIsolationLevel"}
    unimplemented |= {f"{change.lower()}AreDetected" for change in changes}
    unimplemented |= {f"{who}{change}AreVisible" for who in ("own", "others") for change in changes}
    assert int(report["getters called"]) > 170
    assert set(report["getters failed"].split(" | ")) == unimplemented


def test_order_holds_with_a_thread_pool(report):
    assert report["in order"] == "80000"


def test_cancel_and_errors(report):
    assert "canceled" in report["cancelled"]
    assert report["after cancel"] == "1"
    assert "region=west" in report["torn"]
    assert "JDBC escapes are not supported" in report["escape"]


def test_a_batch_is_one_write_and_transactions_are_sql(tmp_path):
    lake = tmp_path / "lake"
    lake.mkdir()
    with running("serve", lake, "--writable", "lake", state=tmp_path / "state") as served:
        address = served.url.removeprefix("grpc://")
        printed = java(
            "18.3.0", "JdbcWrites.java", f"jdbc:arrow-flight-sql://{address}?useEncryption=false"
        )
    assert printed.split() == ["2", "3", "refused", "false", "6", "6"]
    files = [str(path) for path in (lake / "t").glob("*.parquet")]
    assert len(files) == 3
    stored = duckdb.read_parquet(files).order("id")
    assert stored.select("id, name, price::VARCHAR, day::VARCHAR").fetchall() == [
        (1, None, None, None),
        (2, None, None, None),
        (3, "it's 3", "1.25", "2024-02-29"),
        (4, None, "1.25", "2024-02-29"),
        (5, "it's 5", "1.25", "2024-02-29"),
        (7, None, None, None),
    ]
