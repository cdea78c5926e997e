"""What is measured."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from . import tpc
from .contestants import (
    CONTESTANTS,
    COPY_LIMIT,
    DIRECT,
    DIRECT_READERS,
    GATEWAY,
    IN_PROCESS,
    LIMIT,
    LOCAL,
    NO_PUSHDOWN,
    PEERS,
    SELECT_ONE,
    Stage,
)
from .datasets import (
    BY_YEAR,
    CSV,
    EVENT_DAYS,
    EVENTS,
    FILES_A_DAY,
    MORE_EVENTS,
    PG,
    PG_TPCH,
    ROWS_A_FILE,
    TENFOLD,
    TPCH,
    Dataset,
    event_day,
)
from .s3 import ROUND_TRIPS, SHARE_OF_BYTES, from_s3, from_slow_s3
from .servers import Running
from .targets import (
    Target,
    at_most,
    each_faster,
    each_within,
    faster,
    memory_under,
    same_memory_as,
    time_of,
    within,
)

SMALL_RUNS = 40


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    queries: Callable[[int], list[str]]  # of the nth run; their times are summed
    targets: tuple[Target, ...]
    contestants: tuple[str, ...] = (GATEWAY, *PEERS)
    runs: int = 5
    any_rows: bool = False  # the query does not fix which rows it gives
    cold: bool = False  # each run starts the server, and that is timed too
    also_in: str = ""  # another name that selects it
    gateway: Callable[[Stage], AbstractContextManager[Running]] = CONTESTANTS[GATEWAY]

    def selected_by(self, name: str) -> bool:
        return self.name.startswith(name) or self.also_in == name


def _sql(template: str, orders: int = 1_500_000) -> Callable[[int], list[str]]:
    """Fill in {key}, an order that differs from run to run."""
    # TPC-H uses 8 of every 32 order keys.
    return lambda n: [template.format(key=(n * 4567 + 1000) % (orders // 8) * 32 + 1)]


def _events(template: str) -> Callable[[int], list[str]]:
    """Fill in a {day} and an {id} that differ from run to run."""
    rows = EVENT_DAYS * FILES_A_DAY * ROWS_A_FILE
    return lambda n: [
        template.format(day=event_day((n * 37 + 500) % EVENT_DAYS), id=(n + 1) * 24_593 % rows)
    ]


_ONE_DAY = _events("SELECT * FROM events WHERE day = DATE '{day}'")
_STREAMING = (GATEWAY, *PEERS, LIMIT)
_FULL_SCAN = (
    faster(1.25, 1.9),
    within(LIMIT, None, 1.25),
    within("sail", 1.0, 0.5, memory=True),
)

# A query with no literal of its own repeats its text, for every contestant.
WORKLOADS = (
    Workload(
        "P1a lineitem",
        TPCH,
        _sql("SELECT * FROM lineitem"),
        _FULL_SCAN,
        _STREAMING,
        also_in="P1m",
    ),
    Workload(
        "P1a by_year",
        BY_YEAR,
        _sql("SELECT * FROM by_year"),
        _FULL_SCAN,
        _STREAMING,
        also_in="P1m",
    ),
    Workload(
        "P1b",
        TPCH,
        _sql(
            "SELECT l_orderkey, l_quantity, l_extendedprice, l_shipdate"
            " FROM lineitem WHERE l_shipmode = 'AIR'"
        ),
        (faster(1.0, 1.75),),
        _STREAMING,
    ),
    Workload(
        "P1c",
        BY_YEAR,
        _sql("SELECT * FROM by_year WHERE ship_year = 1995"),
        (faster(1.2, 1.7),),
        _STREAMING,
    ),
    Workload(
        "P1m tenfold",
        TENFOLD,
        _sql("SELECT * FROM lineitem"),
        (same_memory_as("P1a lineitem", 0.2),),
        (GATEWAY,),
        runs=1,  # only its memory has a target
    ),
    Workload(
        "P2a",
        TPCH,
        _sql("SELECT * FROM lineitem WHERE l_orderkey = {key}"),
        (faster(1.0, 2.0),),
        runs=SMALL_RUNS,
    ),
    Workload(
        "P2b",
        TPCH,
        _sql("SELECT count(*), min(l_shipdate), max(l_shipdate) FROM lineitem"),
        (faster(0.7, 1.2),),
        runs=SMALL_RUNS,
    ),
    Workload(
        "P2c",
        BY_YEAR,
        _sql("SELECT ship_year, count(*), max(l_orderkey) FROM by_year GROUP BY ship_year"),
        (faster(3.0, 7.0),),
        runs=SMALL_RUNS,
    ),
    Workload(
        "P2d",
        TPCH,
        _sql("SELECT * FROM lineitem LIMIT 100"),
        (faster(1.0, 2.0),),
        runs=SMALL_RUNS,
        any_rows=True,
    ),
    Workload(
        "P3",
        TPCH,
        lambda _: tpc.queries("tpch"),
        (faster(1.0, 1.75, ("sail", "roapi")), faster(0.55, 1.15, (IN_PROCESS,))),
        (GATEWAY, *PEERS, IN_PROCESS),
    ),
    Workload("P4a", EVENTS, _ONE_DAY, (faster(1.0, 1.5),), runs=SMALL_RUNS),
    Workload(
        "P4b count",
        EVENTS,
        _events("SELECT count(*) FROM events"),
        (faster(3.0, 10.0),),
        runs=SMALL_RUNS,
    ),
    Workload(
        "P4b key",
        EVENTS,
        _events("SELECT * FROM events WHERE id = {id}"),
        (faster(3.0, 10.0),),
        runs=SMALL_RUNS,
    ),
    Workload("P4c", EVENTS, _events("SELECT * FROM events"), (faster(1.5, 3.0),)),
    Workload(
        "P4d tenfold",
        MORE_EVENTS,
        _ONE_DAY,
        (time_of("P4a", 2.0, 1.2),),
        (GATEWAY,),
        runs=SMALL_RUNS,
    ),
    Workload("P4d first", EVENTS, _ONE_DAY, (faster(1.0, None),), cold=True),
    Workload(
        "P5a",
        TPCH,
        _sql("SELECT * FROM lineitem"),
        (within(LOCAL, 1.6, 1.25),),
        (GATEWAY, LOCAL),
        gateway=from_s3,
    ),
    Workload(
        "P5b",
        TPCH,
        _sql("SELECT * FROM lineitem WHERE l_orderkey = {key}"),
        (at_most(ROUND_TRIPS, 3, 2), at_most(SHARE_OF_BYTES, 2, None)),
        (GATEWAY,),
        runs=SMALL_RUNS,
        gateway=from_slow_s3,
    ),
    Workload(
        "P5c",
        CSV,
        _sql("SELECT * FROM lineitem"),
        (faster(0.77, 1.3, ("duckdb",)),),
        (GATEWAY, "duckdb", IN_PROCESS),
    ),
    Workload(
        "P7",
        tpc.TPCDS,
        lambda _: tpc.queries("tpcds"),
        (faster(0.57, 1.0, (IN_PROCESS,)), each_faster(0.5, IN_PROCESS)),
        (GATEWAY, IN_PROCESS),
    ),
    Workload(
        "D1",
        PG,
        _sql("SELECT * FROM lineitem"),
        (faster(1.2, 1.9, DIRECT_READERS), memory_under(300), within(COPY_LIMIT, None, 1.3)),
        (GATEWAY, *DIRECT_READERS, COPY_LIMIT),
    ),
    Workload(
        "D2",
        PG,
        lambda _: tpc.queries("tpch")[:1],
        (within(DIRECT, 1.15, 1.05),),
        (GATEWAY, DIRECT),
    ),
    Workload(
        "D3 key",
        PG,
        _sql("SELECT * FROM lineitem WHERE l_orderkey = {key}", orders=750_000),
        (within(SELECT_ONE, 2.0, 1.3),),
        (GATEWAY, SELECT_ONE, DIRECT),
        runs=SMALL_RUNS,
    ),
    Workload(
        "D3 join",
        PG,
        _sql("SELECT l.* FROM lineitem l JOIN lake.wanted ON l_orderkey = k"),
        (within(SELECT_ONE, 6.0, 3.0),),
        (GATEWAY, SELECT_ONE),
        runs=SMALL_RUNS,
    ),
    Workload(
        "D4",
        PG_TPCH,
        lambda _: tpc.queries("tpch"),
        (each_within((DIRECT, NO_PUSHDOWN), 1.25, 0.01),),
        (GATEWAY, DIRECT, NO_PUSHDOWN),
        runs=3,
    ),
)
