"""Run every benchmark, or those named: python -m benchmarks [NAME ...]"""

import pkgutil
import sys
from importlib import import_module

from benchmarks import steps
from benchmarks.harness import Comparison, Measurement, measure


def seconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(run: Measurement) -> str:
    return f"{seconds(run.cpu)} / {seconds(run.wall)} / {run.peak_mb:,.0f}" + " †" * run.scaled


def print_rows(comparison: Comparison) -> None:
    ours = measure(comparison.ours, comparison.repeats)
    if not comparison.peers:
        print(f"| {comparison.step} | {cells(ours)} | | | | {comparison.target} |", flush=True)
    for name, contender in comparison.peers.items():
        assert comparison.agree, f"{comparison.step} has a peer but no check that they agree"
        peer = measure(contender, comparison.repeats)
        comparison.agree(ours.answer, peer.answer)
        ratios = (peer.cpu / ours.cpu, peer.wall / ours.wall, peer.peak_mb / ours.peak_mb)
        shown = " / ".join(f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}" for ratio in ratios)
        row = [comparison.step, cells(ours), name, cells(peer), shown, comparison.target]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    print("Each cell is CPU seconds / wall seconds / peak MB. † scaled up from part of the job.\n")
    print("| Step | chirplab | Peer | Peer's cost | Peer ÷ chirplab | Target |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(steps.__path__)]:
        for comparison in import_module(f"benchmarks.steps.{name}").comparisons():
            print_rows(comparison)
