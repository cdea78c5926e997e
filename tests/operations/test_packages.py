"""Each package, made from a clone of a git URL and run away from any checkout."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
from pathlib import Path

import pytest

from hatch_build import manylinux_floor
from tests.harness import ROOT, running

# A checkout at a new path compiles all of the project's own packages.
pytestmark = pytest.mark.timeout(900)

RELEASE = tomllib.loads((ROOT / "python" / "pyproject.toml").read_text())["project"]["version"]


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options).strip()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Holds the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("git")
    origin = folder / "origin.git"
    output("git", "init", "--quiet", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-C", ROOT]
    (origin / "info").mkdir(exist_ok=True)
    (origin / "info" / "exclude").write_text(".cache\n")  # which may be a link
    output(*git, "add", "--all")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    output(*git, *identity, "commit", "--quiet", "--no-gpg-sign", "--message", "Test")
    output("git", "clone", "--quiet", origin.as_uri(), folder / "clone")
    yield folder / "clone"
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def version(clone):
    return f"{RELEASE}+g{output('git', 'rev-parse', '--short', 'HEAD', cwd=clone)}"


@pytest.fixture(scope="module")
def dist(clone):
    output("make", "dist", f"PYTHON={sys.executable}", cwd=clone)
    return clone / "dist"


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    shutil.rmtree(tmp_path)  # each binary is over 100 MB


def assert_works(binary, version):
    assert output(binary, "--version") == f"flightgate {version}"
    with running("demo", state=Path("state"), ready="Serving until", binary=binary) as demo:
        assert "(5 rows)" in demo.banner
        sql = "SELECT count(*) AS n FROM sales"
        counted = output(binary, "query", "--server", demo.url, "--format=csv", sql)
        assert counted == f"n\n{4 * 50 * (365 + 366 + 365)}"
    assert demo.process.returncode == 0


def assert_has_notices(folder, binary):
    """The binary itself tells which modules it links."""
    built_from = [line.split() for line in output("go", "version", "-m", binary).splitlines()]
    modules = [words[1] for words in built_from if words[0] == "dep"]
    assert "github.com/apache/arrow-go/v18" in modules
    for module in ["go", *modules]:
        notices = [file for file in (folder / module).iterdir() if file.is_file()]
        assert any(re.search(rb"(?i)copyright|licen[cs]e", n.read_bytes()) for n in notices), module
    assert (folder / "github.com/apache/arrow-go/v18/NOTICE.txt").is_file()
    within_duckdb = (folder / "duckdb/NOTICES.txt").read_text()
    for library in "jemalloc", "re2", "zstd", "tpch":
        assert re.search(rf"^=+ \S+/{library}/\S*LICENSE", within_duckdb, re.MULTILINE)


def checked_files(folder):
    listed = [line.split() for line in (folder / "SHA256SUMS").read_text().splitlines()]
    for digest, name in listed:
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
    return [name for _, name in listed]


def test_the_archive(dist, version, elsewhere):
    archive, _wheel = checked_files(dist)
    with tarfile.open(dist / archive) as packed:
        assert all(m.name.startswith(f"flightgate-{RELEASE}-") for m in packed.getmembers())
    output("tar", "-xzf", dist / archive)
    unpacked = elsewhere / archive.removesuffix(".tar.gz")
    assert checked_files(unpacked) == ["flightgate"]
    assert (unpacked / "README.md").is_file()
    assert (unpacked / "docs" / "guides" / "install.md").is_file()
    assert_has_notices(unpacked / "licenses", unpacked / "flightgate")
    assert_works(unpacked / "flightgate", version)


def test_the_wheel(dist, version, elsewhere):
    [wheel] = dist.glob("*.whl")
    assert re.fullmatch(rf"flightgate-{RELEASE}-py3-none-(manylinux|macosx)_\w+\.whl", wheel.name)
    venv.create(elsewhere / "env")
    pip = [sys.executable, "-m", "pip", "--python", elsewhere / "env" / "bin" / "python"]
    output(*pip, "install", "--no-index", "--no-deps", wheel)
    assert list(elsewhere.glob("env/lib/*/site-packages/flightgate/py.typed"))
    [notices] = elsewhere.glob("env/lib/*/site-packages/flightgate-*.dist-info/licenses")
    assert_has_notices(notices, elsewhere / "env" / "bin" / "flightgate")
    assert_works(elsewhere / "env" / "bin" / "flightgate", version)


def test_a_build_in_the_clone(clone, version, elsewhere):
    output("make", "build", cwd=clone)
    assert_works(Path(shutil.move(clone / "bin" / "flightgate", elsewhere)), version)


def test_pip_builds_the_binary_in_the_clone(clone, version, elsewhere):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
    env = {k: v for k, v in os.environ.items() if k != "FLIGHTGATE_WHEEL_BINARY"}
    output(*pip, "--no-build-isolation", "--target", "target", clone / "python", env=env)
    assert list(elsewhere.glob("target/flightgate-*.dist-info/licenses/go/LICENSE"))
    assert_works(elsewhere / "target" / "bin" / "flightgate", version)


def test_only_the_tagged_commit_has_the_plain_version(clone):
    output("git", "tag", f"v{RELEASE}", cwd=clone)
    try:
        assert output(clone / "scripts" / "dist-version") == RELEASE
        (clone / "README.md").write_text("edited")
        assert output(clone / "scripts" / "dist-version").endswith(".dirty")
    finally:
        output("git", "checkout", "--quiet", "README.md", cwd=clone)
        output("git", "tag", "--delete", f"v{RELEASE}", cwd=clone)


@pytest.mark.parametrize(
    ("needs", "floor"),
    [
        ("NEEDED libc.so.6\n GLIBC_2.2.5 GLIBC_2.34 GLIBCXX_3.4.29", 34),
        ("NEEDED libstdc++.so.6\n GLIBC_2.34 GLIBCXX_3.4.30", 35),
        ("NEEDED libc.so.6\n GLIBC_2.38 GLIBCXX_3.4.30", 38),
        ("NEEDED libc.so.6\n GLIBC_2.34 GLIBCXX_3.4.99", None),
        ("NEEDED libssl.so.3\n GLIBC_2.34", None),
        ("NEEDED libc.musl-x86_64.so.1", None),
    ],
)
def test_the_tag_follows_the_libraries(needs, floor):
    assert manylinux_floor(needs) == floor
