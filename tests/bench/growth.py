"""How cost grows: each case runs at a usual size and at ten times that, on a new server."""

import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from adbc_driver_manager.dbapi import Connection

from tests.harness import Gateway, running

from .datasets import Dataset
from .usage import Usage, sampled

FACTOR = 10
MOST = 12  # the target for both ratios
PREFIX = "G "


class Trial:
    """One case at one size. The case makes its data, serves it, and measures `runs` runs."""

    gateway: Gateway
    _usage: Usage

    def __init__(self, size: int, runs: int, binary: Path, data: Path, stack: ExitStack) -> None:
        self.size, self.runs = size, runs
        self.stack = stack  # closed when the case returns
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._server = ExitStack()
        self._binary, self._data = binary, data
        self._cpu_seconds: list[float] = []
        self._peak_bytes = 0

    def kept(self, name: str, make: Callable[[Path, int], None]) -> Path:
        """Return a folder that `make` fills once for each size. A case must not change it."""
        dataset = Dataset(f"growth-{name}-{self.size}", lambda _, out: make(out, self.size))
        return dataset.folder(self._data)

    def serve(self, *args: str | Path, token: str | None = None) -> Connection:
        """Start `flightgate serve`, in place of any server that the case started before."""
        self._server.close()
        self._server = self.stack.enter_context(ExitStack())
        state, log = self.scratch / "state", self.scratch / "server.log"
        self.gateway = self._server.enter_context(
            running("serve", *args, state=state, log=log, binary=self._binary)
        )
        self._usage = self._server.enter_context(sampled(self.gateway.process.pid))
        return self._server.enter_context(closing(self.gateway.connect(token)))

    @contextmanager
    def measured(self) -> Iterator[None]:
        """Measure one run. The case checks its rows afterwards, and raises if they are wrong."""
        before = self._usage.cpu_seconds()
        yield
        self._cpu_seconds.append(self._usage.cpu_seconds() - before)
        self._peak_bytes = max(self._peak_bytes, self._usage.peak_bytes())

    def cost(self) -> "Cost":
        # The mean, since only some runs pay for collecting the garbage of all.
        return Cost(statistics.mean(self._cpu_seconds), self._peak_bytes)


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Case:
    """Whatever does not grow with the size must be small, or it would hide the growth."""

    name: str
    size: int  # the usual one
    run: Callable[[Trial], None]
    runs: int = 5

    def selected_by(self, name: str) -> bool:
        return (PREFIX + self.name).startswith(name)


# The costs at both sizes, or why the case failed.
Growth = tuple[Cost, Cost] | str


def measure_growth(case: Case, binary: Path, data: Path, runs: int) -> Growth:
    costs = []
    for size in (case.size, FACTOR * case.size):
        try:
            with ExitStack() as stack:
                trial = Trial(size, runs, binary, data, stack)
                case.run(trial)
                costs.append(trial.cost())
        except Exception as error:  # any failure goes in the table
            return f"{size:,}: {error or type(error).__name__}"
        print(f"{PREFIX}{case.name}, {size:,}: {costs[-1].cpu_seconds:.4f} s", file=sys.stderr)
    return costs[0], costs[1]


def _figures(growth: Growth) -> list[str]:
    if isinstance(growth, str):
        reason = " ".join(growth.replace("|", " ").split())[:200]
        return ["", "", "", "", f"**failed** at {reason}"]
    usual, tenfold = growth
    cpu, memory = tenfold.cpu_seconds / usual.cpu_seconds, tenfold.peak_bytes / usual.peak_bytes
    return [
        " → ".join(f"{cost.cpu_seconds * 1000:,.1f}" for cost in growth),
        f"{cpu:.1f}",
        " → ".join(f"{cost.peak_bytes / 1e6:,.0f}" for cost in growth),
        f"{memory:.1f}",
        "met" if max(cpu, memory) <= MOST else "**missed**",
    ]


def growth_table(results: Iterable[tuple[Case, str, Growth]]) -> str:
    """Return a Markdown table of each case, contestant and growth."""
    rows = [
        ["Case", "Contestant", "From", "CPU ms", "Ratio", "Peak MB", "Ratio", f"Both ≤ {MOST}"],
        ["---"] * 2 + ["---:"] * 5 + ["---"],
        *([PREFIX + c.name, who, f"{c.size:,}", *_figures(growth)] for c, who, growth in results),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
