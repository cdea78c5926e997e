"""Sources in a bucket, through the real program."""

import gzip
import subprocess

import adbc_driver_manager
import deltalake
import pyarrow as pa
import pytest

from tests.harness import BINARY, empty_bucket, run
from tests.lake.test_sql import metric, write

LINES = 200_000


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    top = tmp_path_factory.mktemp("s3")
    lake = top / "lake"
    write(lake / "sales/day=1/a.parquet", id=[1, 2])
    write(lake / "sales/day=2/b c+.parquet", id=[3])
    write(top / "lake2/secret.parquet", id=[99])
    text = "n,name\n" + "".join(f"{n},name {n}\n" for n in range(LINES))
    (lake / "plain.csv").write_text(text)
    (lake / "packed.csv.gz").write_bytes(gzip.compress(text.encode()))
    for ids in ([1, 2], [3, 4], [5]):
        table = pa.table({"id": ids, "kind": [f"k {n % 2}" for n in ids]})
        deltalake.write_deltalake(lake / "log", table, mode="append", partition_by=["kind"])
        if 3 in ids:
            deltalake.DeltaTable(lake / "log").create_checkpoint()
    deltalake.DeltaTable(lake / "log").delete("id = 2")
    with empty_bucket() as made:
        for name in ("lake", "lake2"):
            made.upload(top / name, name)
        yield made


@pytest.fixture(scope="module")
def db(serve, bucket):
    return serve(bucket.url("lake"))


def command(bucket, *args, **variables):
    """Runs the program with no AWS settings but those given."""
    env = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": "/nonexistent"} | variables
    done = subprocess.run([BINARY, *args], env=env, capture_output=True, text=True, check=False)
    assert bucket.options["secret_access_key"] not in done.stdout + done.stderr
    return done


def test_partitions_are_pruned(db):
    assert run(db, "FROM lake.sales ORDER BY id") == [(1, 1), (2, 1), (3, 2)]
    assert metric(db, "FROM sales", "requests") == 2
    assert metric(db, "FROM sales WHERE day = 2", "requests") == 1


@pytest.mark.parametrize("table", ["plain", "packed"])
def test_csv(db, table):
    query = f"SELECT count(*), sum(n), max(name) FROM {table}"
    assert run(db, query) == [(LINES, sum(range(LINES)), "name 99999")]
    assert 1 <= metric(db, query, "requests") <= 8


def test_delta(db):
    assert run(db, "FROM log ORDER BY id") == [(1, "k 1"), (3, "k 1"), (4, "k 0"), (5, "k 1")]


def test_paths_beneath_the_source(db, bucket):
    top = f"s3://{bucket.name}"
    assert run(db, f"SELECT id FROM '{top}/lake/sales/day=2/b c+.parquet'") == [(3,)]
    assert run(db, f"SELECT sum(id) FROM read_parquet('{top}/lake/sales/*/*.parquet')") == [(6,)]
    assert run(db, "SELECT count(*) FROM 'plain.csv'") == [(LINES,)]
    for path in ("lake2/secret.parquet", "lake/../lake2/secret.parquet"):
        with pytest.raises(adbc_driver_manager.Error, match="not beneath any source"):
            run(db, f"FROM '{top}/{path}'")


def test_new_objects_show_after_refresh(serve, bucket, tmp_path):
    write(tmp_path / "t/a.parquet", id=[1])
    bucket.upload(tmp_path, "growing")
    db = serve(bucket.url("growing"))
    assert run(db, "FROM t") == [(1,)]
    write(tmp_path / "t/a.parquet", id=[2])
    write(tmp_path / "t/b.parquet", id=[3])
    bucket.upload(tmp_path, "growing")
    run(db, "REFRESH TABLE t")
    assert run(db, "FROM t ORDER BY id") == [(2,), (3,)]


def test_a_listing_is_trusted_for_the_configured_time(serve, bucket, tmp_path):
    write(tmp_path / "t/a.parquet", id=[1])
    bucket.upload(tmp_path, "timed")
    eager, patient = (bucket.url("timed", refresh=period) for period in ("0", "1h"))
    db = serve(f"eager={eager}", f"patient={patient}")
    counts = "SELECT (SELECT count(*) FROM eager.t), (SELECT count(id) FROM patient.t)"
    assert run(db, counts) == [(1, 1)]
    write(tmp_path / "t/b.parquet", id=[2])
    bucket.upload(tmp_path, "timed")
    assert run(db, counts) == [(2, 1)]


def test_one_object_as_the_source(serve, bucket):
    assert run(serve(bucket.url("lake2/secret.parquet")), "FROM secret") == [(99,)]


@pytest.mark.parametrize("endpoint", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"])
def test_settings_from_the_environment(bucket, endpoint):
    given, source = bucket.options, f"s3://{bucket.name}/lake2"
    place = {endpoint: given["endpoint"].replace("127.0.0.1", "localhost")}
    keys = {f"AWS_{name.upper()}": given[name] for name in ("access_key_id", "secret_access_key")}
    assert "lake2 (files): 1 table" in command(bucket, "check", source, **place, **keys).stdout
    assert "no AWS credentials" in command(bucket, "check", source, **place).stdout


def test_settings_from_a_file(bucket, tmp_path):
    options = "".join(f"    {name}: {value}\n" for name, value in bucket.options.items())
    file = tmp_path / "flightgate.yaml"
    file.write_text(f"sources:\n  far:\n    url: s3://{bucket.name}/lake2\n{options}")
    assert "far (files): 1 table" in command(bucket, "check", "--config", file).stdout


@pytest.mark.parametrize(
    ("changed", "text"),
    [
        ({"access_key_id": "stranger"}, "credentials were refused"),
        ({"regoin": "x"}, "region"),
        ({"path_style": "maybe"}, "true or false"),
        ({"endpoint": "127.0.0.1"}, "endpoint must be a URL"),
    ],
)
def test_wrong_settings_are_named(bucket, changed, text):
    done = command(bucket, "check", bucket.url("lake", **changed))
    assert done.returncode != 0
    assert text in done.stdout + done.stderr
