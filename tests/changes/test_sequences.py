"""Seeded sequences of statements leave the rows and give the counts that native DuckDB does."""

import os
import random
from collections import Counter
from datetime import date

import pytest

from tests.harness import run

from .stores import counted

SEEDS = range(40 if os.environ.get("FLIGHTGATE_SOAK") else 1)
STEPS = 70
COLUMNS = "id INTEGER, part INTEGER, name VARCHAR, amount DECIMAL(10, 2), n INTEGER, seen DATE"
CONDITIONS = [
    "{t}id % 5 = {k}",
    "{t}id BETWEEN {i} AND {i} + 12",
    "{t}part = {k}",
    "{t}part IS NULL",
    "{t}part = {k} OR {t}id = {i}",
    "{t}part <> {k} AND {t}n > 2",
    "{t}name = 'FED {k}' OR {t}name = 'fed {k} ' OR {t}name = 'fed 1'",
    "{t}name LIKE '%{k}'",
    "{t}amount > {i}.125",
    "{t}seen < DATE '2024-03-0{d}'",
    "regexp_matches({t}name, '[1-{d}]$') AND {t}id > {i}",
    "{t}n NOT IN ({k}, 4)",
    "{t}id IN (SELECT id + {k} FROM other.feed WHERE n = {k})",
    "{t}amount > (SELECT avg(x.amount) FROM t x)",
    "{t}id < 0 AND {t}id > 0",
]
VALUES = {
    "part": ["{k}", "NULL", "({t}part + 1) % 4", "{t}n % 3"],
    "name": ["'it''s {i}'", "NULL", "upper(left({t}name, 9)) || {k}", "'n' || {t}amount"],
    "amount": ["{t}amount + 0.255", "{t}n * 1.5", "{i}.005", "'{i}.5'", "{t}id / 8", "DEFAULT"],
    "n": ["{t}n + 1", "{t}part", "{t}amount", "2.5", "{t}n // 2", "coalesce({t}n, {k})"],
    "seen": ["{t}seen + {d}", "'2025-01-0{d}'", "NULL"],
}
FAILING = [
    "UPDATE t SET n = n + 9223372036854775807",
    "UPDATE t SET amount = 1e9 + id",
    "UPDATE t SET n = name WHERE id > 10",
    "DELETE FROM t WHERE name::DATE > seen",
    "MERGE INTO t USING other.feed s USING (id) WHEN MATCHED AND id > 50 THEN ERROR"
    " WHEN MATCHED THEN DELETE",
]


class Statements:
    def __init__(self, chance, is_database):
        self.chance, self.is_database, self.next_id = chance, is_database, 1000

    def fill(self, template, table=""):
        pick = self.chance.randrange
        return template.format(t=table, k=pick(4), i=pick(80), d=pick(1, 10))

    def condition(self, table=""):
        return f"({self.fill(self.chance.choice(CONDITIONS), table)})"

    def assignments(self, table=""):
        columns = self.chance.sample(list(VALUES), self.chance.randint(1, 3))
        return ", ".join(
            f"{c} = {self.fill(self.chance.choice(VALUES[c]), table)}" for c in columns
        )

    def source(self):
        rows = f"SELECT * REPLACE (id + {self.chance.randrange(3)} AS id) FROM other.feed"
        return f"({rows} WHERE NOT coalesce({self.condition()}, false))"

    def insert(self):
        self.next_id += 100
        return f"INSERT INTO t SELECT * REPLACE (id + {self.next_id} AS id) FROM {self.source()}"

    def update(self):
        return f"UPDATE t SET {self.assignments()} WHERE {self.condition()}"

    def update_from(self):
        values = self.assignments(self.chance.choice(["s.", "t."]))
        return f"UPDATE t SET {values} FROM {self.source()} s WHERE t.id = s.id"

    def delete(self):
        return f"DELETE FROM t WHERE {self.condition()} AND {self.condition()}"

    def delete_using(self):
        return f"DELETE FROM t USING other.feed s WHERE t.n = s.part AND {self.condition('t.')}"

    def merge(self):
        def changes(table):
            return self.chance.choice(
                ["DELETE", "DO NOTHING"] + 3 * [f"UPDATE SET {self.assignments(table)}"]
            )

        clauses = [
            f"WHEN MATCHED AND {self.condition('s.')} THEN {changes('s.')}",
            f"WHEN MATCHED THEN {self.chance.choice(['UPDATE', changes('t.')])}",
            f"WHEN NOT MATCHED AND {self.condition()} THEN INSERT (id, n) VALUES (id, n + 1)",
            "WHEN NOT MATCHED THEN INSERT *",
            f"WHEN NOT MATCHED BY SOURCE AND {self.condition()} THEN {changes('')}",
        ]
        kept = sorted(self.chance.sample(range(5), self.chance.randint(2, 5)))
        return f"MERGE INTO t USING {self.source()} s ON t.id = s.id " + " ".join(
            clauses[i] for i in kept
        )

    def upsert(self):
        update = f"UPDATE SET {self.assignments('excluded.')} WHERE t.n IS NULL OR t.n < 3"
        action = self.chance.choice(["NOTHING", update, update])
        return f"INSERT INTO t FROM {self.source()} ON CONFLICT (id) DO {action}"

    def next(self):
        kinds = [self.insert, self.update, self.update, self.update_from, self.delete]
        kinds += [self.delete_using, self.merge, self.merge] + [self.upsert] * self.is_database
        kind = self.chance.choice(kinds)
        return kind.__name__, kind()

    def batch(self):
        ids = [self.chance.randrange(20) * 2 for _ in range(4)]
        ids.append(ids[0])
        return self.chance.choice(
            [
                ("UPDATE t SET n = coalesce(n, 0) + ? WHERE id = ?", list(enumerate(ids))),
                (
                    "UPDATE t SET seen = $2 WHERE id = $1",
                    [(id, date(2030, 1, 1 + k)) for k, id in enumerate(ids)],
                ),
                ("DELETE FROM t WHERE id = ?", [(id,) for id in ids]),
            ]
        )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("twins", ["disk", "s3", "pg", "my", "lite"], indirect=True)
def test_statements_leave_the_rows_that_duckdb_does(twins, seed, request):
    chance = random.Random(f"{request.node.callspec.params['twins']} {seed}")
    statements, changed, in_transaction = Statements(chance, twins.is_database), Counter(), False
    twins.create("t", COLUMNS, key="id", partition="part")
    twins.both("INSERT INTO t FROM other.feed")
    for step in range(STEPS):
        roll = chance.random()
        if roll < (0.3 if in_transaction else 0.1):
            sql = chance.choice(["COMMIT", "ROLLBACK"]) if in_transaction else "BEGIN"
            in_transaction = not in_transaction
            twins.both(sql)
        elif roll < 0.16:
            twins.both(sql := chance.choice(FAILING))
        elif roll < 0.22 and not twins.is_database:
            twins.send(sql := "OPTIMIZE t" + chance.choice(["", " WHERE part < 2 ORDER BY n DESC"]))
        elif roll > 0.92:
            sql, rows = statements.batch()
            twins.both(sql, rows)
        elif step == STEPS // 2:
            twins.both(sql := "TRUNCATE t")
            twins.both("INSERT INTO t FROM other.feed")
        else:
            kind, sql = statements.next()
            count = twins.both(sql)
            assert count is not None, sql
            changed[kind] += count
        twins.compare("t", after=sql)
        assert counted(run(twins.client, "FROM t")) == counted(
            twins.native.table("t").fetchall()
        ), sql
    assert len(+changed) >= 4, changed
