"""The rows of each suite's latest run, and the plot of accuracy against training time that they give."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.whole_commands import Rows
from benchmarks.workloads import Bench

PANELS = {
    "atis": "ATIS",
    "banking77": "BANKING77",
    "clinc150": "CLINC150, in scope",
    "banking77-10": "BANKING77, 10 an intent",
    "clinc150-10": "CLINC150, 10 an intent",
}
_MARKERS = "o*Ps^vDX"
# Seconds and accuracy, by data set and system.
Points = dict[tuple[str, str], list[tuple[float, float]]]


def save_rows(bench: Bench, suite: str, rows: Iterable[dict[str, Any]]) -> None:
    _folder(bench).mkdir(parents=True, exist_ok=True)
    (_folder(bench) / f"{suite}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def plot(bench: Bench) -> Rows:
    """Accuracy against training time, from the suites that have run in this --work_dir."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    if not (points := plotted_points(bench)):
        raise SystemExit(f"Nothing to plot in {bench.work_dir}. Run a suite such as atis first.")
    systems = sorted({system for _, system in points}, key=lambda name: (not name.startswith("intent-model"), name))
    figure = Figure(figsize=(11, 6), layout="constrained")
    *panels, key = figure.subplots(2, 3).flat
    lines = {}
    for panel, (data, title) in zip(panels, PANELS.items(), strict=True):
        for place, system in enumerate(systems):
            if found := points.get((data, system)):
                seconds, accuracies = zip(*sorted(found), strict=True)
                (lines[system],) = panel.plot(seconds, accuracies, f"{_MARKERS[place]}-C{place}", markersize=8)
        panel.set(title=title, xscale="log", xlabel="seconds, whole command", ylabel="test accuracy, %")
        panel.xaxis.set(
            major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,.0f}", minor_formatter=NullFormatter()
        )
        panel.margins(0.15)
        panel.grid(alpha=0.3)
    shown = [system for system in systems if system in lines]
    key.legend([lines[system] for system in shown], shown, loc="center", frameon=False)
    key.axis("off")
    figure.savefig(path := bench.work_dir / "accuracy-and-time.png", dpi=100)
    yield {"saved": str(path)}


def plotted_points(bench: Bench) -> Points:
    """Where two suites ran the same system, the later run counts."""
    points: Points = {}
    for path in sorted(_folder(bench).glob("*.jsonl"), key=lambda path: path.stat().st_mtime):
        of_suite = defaultdict(list)
        for row in map(json.loads, path.read_text().splitlines()):
            if row.get("data") in PANELS and {"seconds", "test_accuracy"} <= row.keys():
                series = row["data"], row.get("system", "intent-model")
                of_suite[series].append((row["seconds"], 100 * row["test_accuracy"]))
        points |= of_suite
    return points


def _folder(bench: Bench) -> Path:
    return bench.work_dir / "results"
