"""Prints fileformat/parquet/internal/meta/legacy_zones.txt from the installed Spark's tables."""

import json
import zipfile
from collections import defaultdict
from pathlib import Path

import pyspark

DAY = 86400
JULIAN_YEAR_ONE = -719164 * DAY
FIRST_GREGORIAN = -141427 * DAY
FIRST_MODERN = -2208988800
HEADER = """\
# Time zones before 1900 as Apache Spark rebases them, derived from its
# julian-gregorian-rebase-micros.json (Apache License 2.0). To remake this file:
#   python -m tests.lake.legacy_zones
# Each line has zones, then in seconds: the offset in Java's legacy calendar, the
# correction to it, and pairs of a stored time and the correction from then on.
"""


def table() -> str:
    (jar,) = (Path(pyspark.__file__).parent / "jars").glob("spark-sql-api_*.jar")
    with zipfile.ZipFile(jar) as archive:
        zones = json.loads(archive.read("julian-gregorian-rebase-micros.json"))
    names = defaultdict(list)
    for zone in zones:
        standard = JULIAN_YEAR_ONE - zone["switches"][0]
        numbers = [standard, zone["diffs"][0] - 2 * DAY]
        for switch, diff in zip(zone["switches"], zone["diffs"], strict=True):
            if FIRST_GREGORIAN - standard <= switch < FIRST_MODERN and diff != numbers[-1]:
                numbers += [switch, diff]
        names[" ".join(map(str, numbers))].append(zone["tz"])
    return HEADER + "".join(f"{','.join(names[line])} {line}\n" for line in names)


if __name__ == "__main__":
    print(table(), end="")
