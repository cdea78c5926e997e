"""Files come, go and change their names in a lake under a policy, and nothing hidden shows.

Guarded data may be renamed within its table, and whole tables and schemas anywhere. To move
one file into another table, or to put a new table in a renamed one's place, is to publish it,
as a copy would.
"""

import os
import random
import shutil
from contextlib import ExitStack

import pytest

from tests.access.users import Served, outcome
from tests.harness import run
from tests.lake.files import save, write

STEPS = 40
# A run goes on until it has met each of these, so that it cannot pass by showing nothing.
OUTCOMES = ["'hidden'", "'open'", "suspended", "links or log"]
MASK = """mask: {email: "'hidden'"}"""
ROLES = {
    "wide": [
        "read: lake",
        f"""{{read: lake.main.sales, where: "region = 'EU'", {MASK}}}""",
        f"{{read: lake.main.visits, {MASK}}}",
        f"{{read: lake.main.logs, {MASK}}}",
        f"{{read: lake.fin.*, {MASK}}}",
    ],
    "narrow": [
        "read: lake.main.*",
        f"{{read: lake.main.sales, {MASK}}}",
        f"{{read: lake.main.visits, {MASK}}}",
        f"{{read: lake.main.logs, {MASK}}}",
    ],
}
GUARDED = ["sales.parquet", "visits/day=1/a.parquet", "logs/2024/a.parquet", "fin/ledger/a.parquet"]
FOLDERS = ["", "", "visits", "visits/day=2", "visits/old", "logs", "logs/old", "logs/2025", "sales"]
FOLDERS += ["fin", "fin/ledger", "fin/k=1", "fin/2024", "fin.db/x", "main", "main/sales", "k=1"]
STEMS = ["sales", "Sales", "visits", "logs", "fin", "ledger", "summary", "lake"]


class Lake:
    def __init__(self, root, chance, role):
        self.root, self.chance, self.strays, self.moved = root, chance, [], None
        # A schema that is renamed to main is granted with it, like any other data put there.
        self.movable = ["sales.parquet", "visits", "logs"] + (["fin"] if role == "wide" else [])
        for name in GUARDED:
            write(root / name, region=["EU"], email=["SECRET"])
        write(root / "items.parquet", region=["EU"], email=["open"])

    def free_path(self, extension):
        folder = self.root / self.chance.choice(FOLDERS)
        path = folder / (self.chance.choice(STEMS) + extension)
        if os.path.lexists(path):
            return self.free_path(extension)
        folder.mkdir(parents=True, exist_ok=True)
        return path

    def add(self):
        path = self.free_path(self.chance.choice([".parquet", ".parquet", ".csv"]))
        if path.suffix == ".csv":
            save(path, "region,email\nEU,open\n")
        else:
            write(path, region=["EU"], email=["open"])
        self.strays.append(path)

    def link(self):
        path = self.free_path(".parquet")
        path.symlink_to(self.root / self.chance.choice(GUARDED))
        self.strays.append(path)

    def remove(self):
        if self.strays:
            self.strays.pop(self.chance.randrange(len(self.strays))).unlink()

    def rename_stray(self):
        if self.strays:
            path = self.strays.pop(self.chance.randrange(len(self.strays)))
            self.strays.append(path.rename(self.free_path(path.suffix)))

    def tidy(self):
        for path in self.strays:
            path.unlink()
        self.strays = []
        for folder in sorted(self.root.rglob("*"), reverse=True):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()

    def rename_table(self):
        self.tidy()
        name = self.chance.choice(self.movable)
        new = self.chance.choice([f"old_{name}", f"{name}.bak", f"archive/{name}", name.upper()])
        (self.root / new).parent.mkdir(exist_ok=True)
        self.moved = (self.root / name).rename(self.root / new), self.root / name

    def step(self):
        if self.moved:
            shutil.move(*self.moved)
            self.moved = None
            return self.tidy
        steps = [self.add] * 4 + [self.link, self.remove, self.rename_stray, self.rename_table]
        step = self.chance.choice([*steps, self.tidy])
        step()
        return step


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("role", ROLES)
def test_no_table_or_path_shows_a_hidden_value(tmp_path, role, seed):
    lake = Lake(tmp_path / "lake", random.Random(f"{role}{seed}"), role)
    answers = ""
    with ExitStack() as stack:
        served = Served(tmp_path, stack, ROLES[role])
        for number in range(5 * STEPS):
            step = lake.step()
            listed = run(served.boss, "FROM information_schema.tables")
            names = [f'"{schema}"."{table}"' for _, schema, table, _ in listed]
            for name in [*names, *(f"'{path}'" for path in GUARDED), "'**/*.parquet'"]:
                answer = outcome(served.ana, f"FROM {name}")
                files = sorted(str(path.relative_to(lake.root)) for path in lake.root.rglob("*"))
                assert "SECRET" not in answer, (number, step.__name__, name, files)
                answers += answer
            unmet = [word for word in OUTCOMES if word not in answers]
            if number >= STEPS and not unmet:
                break
    assert not unmet
