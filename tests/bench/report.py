"""The Markdown table."""

from .contestants import BASELINE, GATEWAY
from .targets import Score, Scores, Target, faster
from .workloads import Workload

HEADINGS = (
    "Workload",
    "Contestant",
    "Runs",
    "Median ms",
    "CPU s",
    "Peak MB",
    "Time ÷ gateway's",
    "First",
    "Goal",
)


# A change may lose a tenth of the baseline's speed.
_AGAINST_BASELINE = (faster(0.9, None, (BASELINE,)),)


def _verdict(target: Target, ratio: float | None, bounds: tuple[float, float]) -> str:
    low, high = bounds
    if ratio is None:
        return f"{target.text}: not measured"
    wanted = f"{low:g} to {high:g}"
    if low == 0:
        wanted = f"≤ {high:g}"
    elif high == float("inf"):
        wanted = f"≥ {low:g}"
    outcome = "met" if low <= ratio <= high else "**missed**"
    return f"{target.text} {ratio:.2f}{target.unit} ({wanted}): {outcome}"


def _verdicts(workload: Workload, name: str, scores: Scores) -> list[str]:
    first, goal = [], []
    for target in {GATEWAY: workload.targets, BASELINE: _AGAINST_BASELINE}.get(name, ()):
        ratio = target.ratio(scores, workload.name)
        if target.first:
            first.append(_verdict(target, ratio, target.first))
        if target.goal:
            goal.append(_verdict(target, ratio, target.goal))
    return ["<br>".join(first), "<br>".join(goal)]


def _figures(score: Score | str, gateway: Score | str | None) -> list[str]:
    if isinstance(score, str):
        reason = " ".join(score.replace("|", " ").split())[:100]
        return ["", f"**failed** at {reason}", "", "", ""]
    return [
        str(score.runs),
        f"{score.seconds * 1000:,.1f}",
        f"{score.cpu_seconds:.3f}",
        f"{score.peak_bytes / 1e6:,.0f}" if score.peak_bytes else "",
        f"{score.seconds / gateway.seconds:.2f}" if isinstance(gateway, Score) else "",
    ]


def table(workloads: list[Workload], scores: Scores) -> str:
    rows = [list(HEADINGS), ["---"] * 2 + ["---:"] * 5 + ["---"] * 2]
    for workload in workloads:
        gateway = scores.get((workload.name, GATEWAY))
        for name in dict.fromkeys((GATEWAY, BASELINE, *workload.contestants)):
            if (score := scores.get((workload.name, name))) is not None:
                verdicts = _verdicts(workload, name, scores)
                rows.append([workload.name, name, *_figures(score, gateway), *verdicts])
    remarks = [
        f"- {workload}, {name}: {score.remark}"
        for (workload, name), score in scores.items()
        if isinstance(score, Score) and score.remark
    ]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *remarks]).rstrip()
