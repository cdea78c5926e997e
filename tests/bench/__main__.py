"""Measure the gateway beside its peers, and print a Markdown table.

Exits with 1 if the gateway fails a query or gives wrong rows.
"""

import argparse
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

from .contestants import GATEWAY
from .measure import measure
from .postgres import loaded
from .report import table
from .spark import S1, measure_in_spark
from .streams import STREAMS, measure_streams
from .targets import Scores
from .workloads import WORKLOADS as FLIGHT_WORKLOADS
from .writes import WRITES, measure_writes

WORKLOADS = (*FLIGHT_WORKLOADS, S1, *WRITES, *STREAMS)
CONTESTANTS = tuple(dict.fromkeys(name for w in WORKLOADS for name in w.contestants))


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=Path("bin/flightgate"), help="the gateway")
    add("--data", type=Path, default=Path(".cache/bench"), help="where data is kept")
    add("--only", type=_names, default=[], help="workloads, such as P1 or P2a,P3")
    add("--contestants", type=_names, default=[], help=",".join(CONTESTANTS))
    add("--runs", type=int, help="timed runs, in place of each workload's own number")
    arguments = parser.parse_args()
    for name in arguments.only:
        if not any(workload.selected_by(name) for workload in WORKLOADS):
            parser.error(f"no workload {name}: {', '.join(w.name for w in WORKLOADS)}")
    for name in arguments.contestants:
        if name not in CONTESTANTS:
            parser.error(f"no contestant {name}: {', '.join(CONTESTANTS)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def main() -> int:
    arguments = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the servers too
    binary, data = arguments.binary.resolve(), arguments.data.resolve()
    only, wanted = arguments.only or [""], arguments.contestants or CONTESTANTS
    workloads = [w for w in WORKLOADS if any(map(w.selected_by, only))]
    scores: Scores = {}
    with ExitStack() as stack:
        urls: dict[str, str] = {}  # workloads on one data set share its PostgreSQL
        for workload in workloads:
            if names := [name for name in workload.contestants if name in wanted]:
                dataset, runs = workload.dataset, arguments.runs or workload.runs
                if dataset.in_postgres and dataset.name not in urls:
                    urls[dataset.name] = stack.enter_context(loaded(dataset.folder(data)))
                url = urls.get(dataset.name, "")
                run = measure_in_spark if workload is S1 else measure
                run = measure_writes if workload in WRITES else run
                run = measure_streams if workload in STREAMS else run
                for name, score in run(workload, names, binary, data, runs, url).items():
                    scores[workload.name, name] = score
    print(table(workloads, scores))
    return any(who == GATEWAY and isinstance(s, str) for (_, who), s in scores.items())


if __name__ == "__main__":
    sys.exit(main())
