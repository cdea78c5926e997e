"""P6: a web log with NULLs, long strings and nested columns, and queries as in ClickBench."""

import statistics
from pathlib import Path

import pyarrow.parquet as pq

from .datasets import Dataset, open_duckdb
from .targets import Scores, faster
from .workloads import Workload

FILES, ROWS_A_FILE, ROWS_A_GROUP = 4, 1_000_000, 250_000

# Each value is a hash of its row and a salt, so the files are the same on every machine.
_MACROS = """
CREATE MACRO draw(i, salt, n) AS CAST(hash(i * 64 + salt) % n AS BIGINT);
CREATE MACRO skewed(i, salt, n) AS CAST(floor(n * pow(draw(i, salt, 1e9::BIGINT) / 1e9, 3)) AS INT);
CREATE MACRO mostly(i, salt, percent, x) AS CASE WHEN draw(i, salt, 100) < percent THEN x END;
CREATE MACRO word(n) AS
    ['al', 'be', 'cor', 'dan', 'el', 'fir', 'gol', 'han', 'is', 'jun', 'ka', 'lo', 'mer']
        [1 + n % 13]
    || ['na', 'ble', 'to', 'rix', 'mon', 'sa', 'der', 'li', 'quo', 'ven', 'py'][1 + n // 13 % 11]
    || ['', 's', 'er', 'ing', 'ton', 'ia', 'um'][1 + n // 143 % 7];
"""

_ROWS = """
SELECT
    i AS id,
    make_timestamp(1700000000000000 + i * 600000 + draw(i, 0, 600000)) AS at_time,
    mostly(i, 1, 90, skewed(i, 2, 500000) * 7919::BIGINT) AS user_id,
    mostly(i, 3, 97, md5(i::VARCHAR)) AS request_id,
    'https://' || word(skewed(i, 4, 300)) || '.example.com/' || word(skewed(i, 5, 1000)) || '/'
        || word(draw(i, 6, 1000)) || '/item-' || draw(i, 7, 10000000)
        || '?ref=' || word(draw(i, 8, 50)) || '&trace=' || hex(draw(i, 9, 1099511627776)) AS url,
    mostly(i, 10, 65, 'https://www.' || word(skewed(i, 11, 1000)) || '.example.org/'
        || word(skewed(i, 12, 200))) AS referrer,
    mostly(i, 13, 98, 'Mozilla/5.0 (' || ['X11; Linux', 'Windows NT 10.0', 'Macintosh', 'iPhone',
        'Android 14'][1 + skewed(i, 14, 5)] || ') AppleWebKit/537.36 (KHTML, like Gecko) Version/'
        || skewed(i, 15, 400)) AS agent,
    mostly(i, 16, 15, word(skewed(i, 17, 1000)) || ' ' || word(skewed(i, 18, 300))) AS phrase,
    mostly(i, 19, 95, chr(65 + skewed(i, 20, 180) % 26) || chr(65 + skewed(i, 20, 180) // 26))
        AS country,
    mostly(i, 21, 92, ['desktop', 'phone', 'tablet', 'television'][1 + skewed(i, 22, 4)]) AS device,
    ['GET', 'POST', 'PUT', 'DELETE'][1 + skewed(i, 23, 4)] AS verb,
    CAST([200, 304, 302, 404, 403, 500, 503][1 + skewed(i, 24, 7)] AS INT) AS status,
    mostly(i, 25, 96, skewed(i, 26, 5000000)) AS sent,
    mostly(i, 27, 93, -80 * ln((1 + draw(i, 28, 1000000000)) / 1e9)) AS latency,
    mostly(i, 29, 8, CAST(draw(i, 30, 50000) / 100 AS DECIMAL(9, 2))) AS revenue,
    mostly(i, 31, 99, draw(i, 32, 20) = 0) AS is_bot,
    mostly(i, 33, 88, {'city': mostly(i, 34, 95, word(skewed(i, 35, 1000))),
        'zone': CAST(draw(i, 36, 24) AS INT), 'lat': draw(i, 37, 18000) / 100 - 90}) AS geo,
    mostly(i, 38, 85, [word(skewed(i, 39, 200)), word(skewed(i, 40, 200)), word(skewed(i, 41, 200)),
        word(skewed(i, 42, 200))][1:draw(i, 43, 5)]) AS tags,
    mostly(i, 44, 70, MAP {'lang': word(skewed(i, 45, 30)), 'cache': word(draw(i, 46, 3))})
        AS headers
FROM range($first, $end) AS numbers(i)
"""


def _make_wide(_data: Path, out: Path) -> None:
    (out / "hits").mkdir()
    with open_duckdb() as database:
        database.execute(_MACROS)
        for file in range(FILES):
            span = {"first": file * ROWS_A_FILE, "end": (file + 1) * ROWS_A_FILE}
            rows = database.sql(_ROWS, params=span).to_arrow_table(ROWS_A_GROUP)
            path = out / "hits" / f"part-{file}.parquet"
            pq.write_table(rows, path, compression="zstd", row_group_size=ROWS_A_GROUP)


WIDE = Dataset("wide", _make_wide)


def _most(keys: str, measure: str = "count(*)", where: str = "", rows: str = "hits") -> str:
    """The ten largest groups. Their keys break ties."""
    where = where and f" WHERE {where}"
    order = ", ".join(f"{key} NULLS LAST" for key in keys.split(", "))
    groups = f"SELECT {keys}, {measure} AS n FROM {rows}{where} GROUP BY {keys}"
    return f"{groups} ORDER BY n DESC NULLS LAST, {order} LIMIT 10"


# Every engine reads the same text, so it is in the SQL that they share.
SCANS = {
    "scan all": "SELECT * FROM hits",
    "scan strings": "SELECT id, url, referrer, agent FROM hits",
    "scan nested": "SELECT id, geo, tags, headers FROM hits",
    "scan filtered": "SELECT * FROM hits WHERE status = 503 AND device = 'phone'",
}
QUERIES = SCANS | {
    "sums": "SELECT count(user_id), sum(sent), avg(latency), sum(revenue) FROM hits",
    "substring": "SELECT count(*) FROM hits WHERE url LIKE '%golrix%'",
    "suffix": "SELECT count(*) FROM hits WHERE referrer LIKE '%/cornas'",
    "pattern": _most("country", where="agent LIKE '%iPhone%Version/1_'"),
    "search": _most("phrase", where="url LIKE '%/kato%' AND referrer NOT LIKE '%alna%'"),
    "lower": "SELECT * FROM hits WHERE lower(phrase) LIKE '%merpy alna%'",
    "regexp": "SELECT id, url, agent FROM hits"
    " WHERE regexp_replace(referrer, 'www.(ka|lo)py.*/elto$', '') = 'https://'",
    "arithmetic": "SELECT * FROM hits WHERE sent % 100000 = 4242",
    "two strings": _most("country, device"),
    "long strings": _most("referrer", where="referrer IS NOT NULL"),
    "many groups": _most("user_id", "sum(sent)"),
    "by hour": "SELECT date_part('hour', at_time) AS h, count(*), avg(latency)"
    " FROM hits GROUP BY 1",
    "distinct": "SELECT count(DISTINCT user_id) FROM hits",
    "distinct by group": _most("country", "count(DISTINCT phrase)"),
    "top sorted": "SELECT * FROM hits ORDER BY at_time DESC LIMIT 10",
    "top unsorted": "SELECT * FROM hits ORDER BY latency DESC NULLS LAST, id LIMIT 10",
    "top text": "SELECT id, url FROM hits WHERE phrase <> '' ORDER BY phrase, id LIMIT 10",
    "field filter": "SELECT count(*), avg(latency) FROM hits WHERE geo.city = 'danrix'",
    "field groups": _most("city", rows="(SELECT geo.city AS city FROM hits) AS cities"),
    "unnest": _most("tag", rows="(SELECT unnest(tags) AS tag FROM hits) AS tagged"),
    "semi-join": "SELECT count(*), sum(sent) FROM hits"
    " WHERE user_id IN (SELECT user_id FROM hits WHERE revenue > 499)",
}

_LEAST, _MEAN, _SCANS = 0.9, 1.3, 1.5
_SPEED = faster(_LEAST, None)


def _workload(name: str, sql: str) -> Workload:
    return Workload(f"P6 {name}", WIDE, lambda _: [sql], (_SPEED,))


P6 = tuple(_workload(*query) for query in QUERIES.items())


def summary(scores: Scores) -> list[str]:
    """Return a table of P6 as a whole, if any of it was measured beside a peer."""
    measured = {name: _SPEED.ratio(scores, f"P6 {name}") for name in QUERIES}
    speeds = {name: speed for name, speed in measured.items() if speed}
    if not speeds:
        return []
    worst, scans = min(speeds, key=speeds.__getitem__), [speeds[n] for n in SCANS if n in speeds]
    figures = [
        (f"geometric mean of {len(speeds)} of {len(QUERIES)}", [*speeds.values()], _MEAN),
        (f"worst: {worst}", [speeds[worst]], _LEAST),
        (f"geometric mean of {len(scans)} of {len(SCANS)} scans", scans, _SCANS),
    ]
    lines = ["| P6 | Speed over peers | Goal |", "| --- | ---: | --- |"]
    for name, ratios, goal in figures:
        if ratios:
            mean = statistics.geometric_mean(ratios)
            outcome = "met" if mean >= goal else "**missed**"
            lines.append(f"| {name} | {mean:.2f}x | ≥ {goal:g}: {outcome} |")
    return ["\n".join(lines)]
