"""A bucket on a real S3 server, started by tests/services."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from pyarrow import fs

from .database import database_server


@dataclass(frozen=True)
class Bucket:
    name: str
    options: dict[str, str]  # as a source takes them

    def url(self, prefix: str, **changed: str) -> str:
        return f"s3://{self.name}/{prefix}?{urlencode(self.options | changed)}"

    def files(self) -> fs.FileSystem:
        whole = fs.S3FileSystem(
            access_key=self.options["access_key_id"],
            secret_key=self.options["secret_access_key"],
            region=self.options["region"],
            endpoint_override=self.options["endpoint"],
            allow_delayed_open=True,
        )
        return fs.SubTreeFileSystem(self.name, whole)

    def upload(self, folder: Path, prefix: str) -> None:
        files = self.files()
        for path in filter(Path.is_file, folder.rglob("*")):
            with files.open_output_stream(f"{prefix}/{path.relative_to(folder)}", None) as out:
                out.write(path.read_bytes())


@contextmanager
def empty_bucket() -> Iterator[Bucket]:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # for child processes too
    with database_server("s3") as url:
        parts = urlsplit(url)
        yield Bucket(parts.netloc, dict(parse_qsl(parts.query)))
