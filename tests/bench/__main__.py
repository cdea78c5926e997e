"""Measure the gateway beside its peers, and print a Markdown table.

To compare two builds and no peer: --baseline OTHER --contestants flightgate.
Exits with 1 if the gateway fails a query or gives wrong rows.
"""

import argparse
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from . import growth_catalog, growth_files, growth_statements, growth_writes
from .budget import BUDGET, measure_budget
from .changes import CHANGING, measure_changes
from .contestants import BASELINE, GATEWAY, Lineup
from .growth import PREFIX, Case, Growth, growth_table, measure_growth
from .load import L1_APART, L1_BESIDE, L1_CLIENTS, L1_MIXED, measure_crowd, measure_mixed
from .measure import measure
from .postgres import loaded
from .report import table
from .runaways import RUNAWAYS, measure_runaways
from .spark import S1, measure_in_spark
from .streams import STREAMS, measure_streams
from .targets import Score, Scores
from .wide import P6, summary
from .workloads import WORKLOADS as FLIGHT_WORKLOADS
from .workloads import Workload
from .writes import WRITES, measure_writes

Measure = Callable[[Workload, Lineup, Path, int, str], dict[str, Score | str]]

WORKLOADS = (
    *FLIGHT_WORKLOADS,
    *P6,
    S1,
    *WRITES,
    *CHANGING,
    *STREAMS,
    *RUNAWAYS,
    *BUDGET,
    L1_CLIENTS,
    L1_BESIDE,
    L1_APART,
    L1_MIXED,
)
CASES = [
    *growth_statements.CASES,
    *growth_files.CASES,
    *growth_catalog.CASES,
    *growth_writes.CASES,
]
CONTESTANTS = tuple(dict.fromkeys(name for w in WORKLOADS for name in w.contestants))


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=Path("bin/flightgate"), help="the gateway")
    add("--baseline", type=Path, help="another gateway, which is measured beside it")
    add("--data", type=Path, default=Path(".cache/bench"), help="where data is kept")
    add("--only", type=_names, default=[], help="workloads, such as P1 or P2a,P3; G is growth")
    add("--contestants", type=_names, default=[], help=f"some of {','.join(CONTESTANTS)}")
    add("--runs", type=int, help="timed runs, in place of each workload's own number")
    add("--without", type=_names, default=[], help="turns to leave out, such as roapi:P1,roapi:P3")
    add("--load-seconds", type=int, default=600, help="the length of L1 mixed")
    arguments = parser.parse_args()
    arguments.without = [turn.partition(":")[::2] for turn in arguments.without]
    for name in [*arguments.only, *(workload for _, workload in arguments.without)]:
        if not any(w.selected_by(name) for w in WORKLOADS) and not any(
            c.selected_by(name) for c in CASES
        ):
            known = [*(w.name for w in WORKLOADS), *(PREFIX + case.name for case in CASES)]
            parser.error(f"no workload {name}: {', '.join(known)}")
    for name in [*arguments.contestants, *(who for who, _ in arguments.without)]:
        if name not in CONTESTANTS:
            parser.error(f"no contestant {name}: {', '.join(CONTESTANTS)}")
    if arguments.baseline and not arguments.baseline.is_file():
        parser.error(f"--baseline: there is no file {arguments.baseline}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.load_seconds < 1:
        parser.error("--load-seconds must be at least 1")
    return arguments


def main() -> int:
    arguments = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the servers too
    binary, data = arguments.binary.resolve(), arguments.data.resolve()
    only, wanted = arguments.only or [""], arguments.contestants or CONTESTANTS
    workloads = [w for w in WORKLOADS if any(map(w.selected_by, only))]
    scores: Scores = {}
    growths: list[tuple[Case, str, Growth]] = []

    def report() -> None:
        tables = [table(workloads, scores), *summary(scores)] if scores else []
        print(*tables, *([growth_table(growths)] if growths else []), sep="\n\n")

    with ExitStack() as stack:
        stack.callback(report)  # after an interrupt too
        urls: dict[str, str] = {}  # workloads on one data set share its PostgreSQL
        for workload in workloads:
            began = time.monotonic()
            absent = [who for who, where in arguments.without if workload.selected_by(where)]
            names = [name for name in workload.contestants if name in wanted and name not in absent]
            lineup = dict.fromkeys(names, binary)
            if arguments.baseline and GATEWAY in lineup:
                lineup = {GATEWAY: binary, BASELINE: arguments.baseline.resolve()} | lineup
            if workload is L1_MIXED:
                for name, program in lineup.items():
                    scores[workload.name, name] = measure_mixed(program, arguments.load_seconds)
            elif lineup:
                dataset, runs = workload.dataset, arguments.runs or workload.runs
                if dataset.in_postgres and dataset.name not in urls:
                    server = loaded(dataset.folder(data), dataset.keys)
                    urls[dataset.name] = stack.enter_context(server)
                url = urls.get(dataset.name, "")
                run: Measure = measure_in_spark if workload is S1 else measure
                run = measure_writes if workload in WRITES else run
                run = measure_changes if workload in CHANGING else run
                run = measure_runaways if workload in RUNAWAYS else run
                run = measure_streams if workload in STREAMS else run
                run = measure_budget if workload in BUDGET else run
                run = measure_crowd if workload in (L1_CLIENTS, L1_BESIDE, L1_APART) else run
                for name, score in run(workload, lineup, data, runs, url).items():
                    scores[workload.name, name] = score
            print(f"{workload.name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
        builds = {GATEWAY: binary} if GATEWAY in wanted else {}
        if builds and arguments.baseline:
            builds[BASELINE] = arguments.baseline.resolve()
        for case in (case for case in CASES if any(map(case.selected_by, only))):
            for name, program in builds.items():
                if not any(w == name and case.selected_by(c) for w, c in arguments.without):
                    growth = measure_growth(case, program, data, arguments.runs or case.runs)
                    growths.append((case, name, growth))
    outcomes = [*((who, s) for (_, who), s in scores.items()), *(g[1:] for g in growths)]
    return any(who == GATEWAY and isinstance(outcome, str) for who, outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
