"""Running contenders in turn, and printing how they compare."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Sequence

Command = Sequence[str | Path]
Metric = Literal["cpu", "wall", "peak"]


@dataclass
class Cost:
    cpu: float  # seconds, children included
    wall: float
    peak: float  # MB, or 0 if not measured


@dataclass
class Contender:
    name: str
    command: Command
    slow: bool = False  # one run is enough
    runs: list[Cost] = field(default_factory=list)

    def median(self, metric: Metric) -> float:
        return float(statistics.median(getattr(cost, metric) for cost in self.runs))


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def measure(command: Command, with_peak: bool) -> Cost:
    """A child's peak starts at its parent's, so a small parent measures it for us."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        wrapper = ["/usr/bin/time", "-f", "%M", "-o", peak.name] if with_peak else []
        start = time.perf_counter()
        process = subprocess.Popen([*wrapper, *command], stdout=subprocess.DEVNULL, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if process.returncode != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read() or 0) * 1024 / 1e6)


def race(title: str, contenders: list[Contender], rounds: int = 3, with_peak: bool = True) -> None:
    for turn in range(rounds):
        for contender in contenders:
            if turn == 0 or not contender.slow:
                contender.runs.append(measure(contender.command, with_peak))
    print(f"\n{title}\n  {'':44}{'CPU s':>9}{'wall s':>9}{'peak MB':>9}")
    for contender in contenders:
        peak = f"{contender.median('peak'):9.0f}" if with_peak else ""
        cpu, wall = contender.median("cpu"), contender.median("wall")
        print(f"  {contender.name:44}{cpu:9.4f}{wall:9.4f}{peak}", flush=True)


class Verdicts:
    """Targets may be missed; answers must agree."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.disagreements = 0

    def ratio(
        self, job: str, ours: Contender, peer: Contender, metric: Metric, goal: float
    ) -> None:
        if peer.runs:
            value = peer.median(metric) / ours.median(metric)
            self.at_least(f"{job}: {metric} of {peer.name} over ours", value, goal)

    def at_least(self, what: str, value: float, goal: float) -> None:
        self.add(what, value, f">= {goal:g}", value >= goal)

    def at_most(self, what: str, value: float, goal: float) -> None:
        self.add(what, value, f"<= {goal:g}", value <= goal)

    def add(self, what: str, value: float, goal: str, met: bool) -> None:
        self.lines.append(f"{'met   ' if met else 'MISSED'} {value:8.2f} {goal:8} {what}")

    def agree(self, what: str, ours: object, theirs: object) -> None:
        self.disagreements += ours != theirs
        print(f"  {what}: {'agree' if ours == theirs else f'DISAGREE: {ours} and {theirs}'[:400]}")
