"""Measurements, and the targets that they are held to."""

from collections.abc import Callable
from dataclasses import dataclass

from .contestants import GATEWAY, PEERS


@dataclass(frozen=True)
class Score:
    """One contestant's figures on one workload."""

    runs: int
    seconds: float  # median
    cpu_seconds: float  # mean
    peak_bytes: int | None
    counts: dict[str, float]
    remark: str = ""  # printed below the table
    each: tuple[float, ...] = ()  # each query's median


# By workload and contestant. Text says why a contestant failed.
Scores = dict[tuple[str, str], Score | str]


@dataclass(frozen=True)
class Target:
    """Bounds on a ratio, which is None when a figure that it needs is missing."""

    text: str
    ratio: Callable[[Scores, str], float | None]
    first: tuple[float, float] | None
    goal: tuple[float, float] | None
    unit: str = "x"


def _figure(scores: Scores, workload: str, who: str, memory: bool) -> float | None:
    score = scores.get((workload, who))
    if not isinstance(score, Score):
        return None
    return score.peak_bytes if memory else score.seconds


def _divide(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


def faster(first: float, goal: float | None, peers: tuple[str, ...] = PEERS) -> Target:
    """The fastest of the peers takes at least so many times as long."""

    def ratio(scores: Scores, workload: str) -> float | None:
        times = [_figure(scores, workload, peer, False) for peer in peers]
        best = min(filter(None, times), default=None)
        return _divide(best, _figure(scores, workload, GATEWAY, False))

    text = "speed over " + ("peers" if peers == PEERS else " and ".join(peers))
    return Target(text, ratio, (first, float("inf")), (goal, float("inf")) if goal else None)


def within(who: str, first: float | None, goal: float, memory: bool = False) -> Target:
    """The gateway takes at most so many times another's time or memory."""

    def ratio(scores: Scores, workload: str) -> float | None:
        own, other = (_figure(scores, workload, n, memory) for n in (GATEWAY, who))
        return _divide(own, other)

    text = f"{'P1m: memory' if memory else 'time'} of {who}"
    return Target(text, ratio, (0, first) if first else None, (0, goal))


def each_faster(goal: float, who: str) -> Target:
    """On every query, another takes at least so many times as long."""

    def ratio(scores: Scores, workload: str) -> float | None:
        own, other = (scores.get((workload, name)) for name in (GATEWAY, who))
        if not isinstance(own, Score) or not isinstance(other, Score):
            return None
        return min(theirs / ours for ours, theirs in zip(own.each, other.each, strict=True))

    return Target(f"worst speed over {who}", ratio, None, (goal, float("inf")))


def each_within(others: tuple[str, ...], most: float, spare_seconds: float) -> Target:
    """No query takes more than so many times the best of the others' time, and some spare."""

    def ratio(scores: Scores, workload: str) -> float | None:
        found = [scores.get((workload, name)) for name in (GATEWAY, *others)]
        times = [score.each for score in found if isinstance(score, Score)]
        if len(times) < len(found):
            return None
        queries: list[tuple[float, ...]] = list(zip(*times, strict=True))
        return max((own - spare_seconds) / min(rest) for own, *rest in queries)

    text = f"worst query, less {spare_seconds * 1000:.0f} ms, of {' or '.join(others)}"
    return Target(text, ratio, (0, most), None)


def memory_under(megabytes: int) -> Target:
    """The gateway's peak memory is below a fixed size."""

    def ratio(scores: Scores, workload: str) -> float | None:
        return _divide(_figure(scores, workload, GATEWAY, True), megabytes * 1e6)

    return Target(f"memory of {megabytes} MB", ratio, (0, 1), None)


def time_of(other: str, first: float, goal: float) -> Target:
    """The gateway takes at most so many times as long as on another workload."""

    def ratio(scores: Scores, workload: str) -> float | None:
        own, base = (_figure(scores, w, GATEWAY, False) for w in (workload, other))
        return _divide(own, base)

    return Target(f"time of {other}", ratio, (0, first), (0, goal))


def at_most(count: str, first: float, goal: float | None) -> Target:
    """One of the gateway's counts is no more than a fixed number."""

    def ratio(scores: Scores, workload: str) -> float | None:
        score = scores.get((workload, GATEWAY))
        return score.counts[count] if isinstance(score, Score) else None

    return Target(count, ratio, (0, first), (0, goal) if goal else None, unit="")


def same_memory_as(other: str, margin: float) -> Target:
    """The gateway's peak memory is near its peak on another workload."""

    def ratio(scores: Scores, workload: str) -> float | None:
        own, base = (_figure(scores, w, GATEWAY, True) for w in (workload, other))
        return _divide(own, base)

    return Target(f"memory of {other}", ratio, (1 - margin, 1 + margin), None)
