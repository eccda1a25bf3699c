#!/usr/bin/env python3
"""Times an installed build beside the other runtimes that are installed, taking turns in one run.

Prints nanoseconds for each operation, and the best peer's time over ours. Peers are OpenCoarrays on MPICH and on
Open MPI, the archive that $CAF_SHMEM names (built with the last compiler), and for `exchange` plain MPI.
"""

import argparse
import re
import statistics
import sys
import tempfile
from pathlib import Path

from contenders import Contender, our_builds, parse_options, paths, peers

SUITES = {"yardstick": ["yardstick.f90"], "exchange": ["workloads.f90", "exchange.f90"]}
MPI_TWINS = {"exchange": ["workloads.f90", "mpi/exchange.f90"]}


def run(contender: Contender, images: int, argument: str) -> str:
    return contender.execute(contender.command(images, [argument]), 60) or ""


def time(contender: Contender, images: int, operation: str) -> float | None:
    found = re.search(rf"^{re.escape(operation)} ([\d.]+)$", run(contender, images, operation), re.MULTILINE)
    return float(found[1]) if found else None


def medians(contenders: list[Contender], operation: str, options: argparse.Namespace) -> dict[str, float]:
    """By name, for those that never fail."""
    samples: dict[str, list[float]] = {each.name: [] for each in contenders}
    for _ in range(options.repeats):
        for each in [each for each in contenders if each.name in samples]:
            if (sample := time(each, options.images, operation)) is None:
                del samples[each.name]
            else:
                samples[each.name].append(sample)
    return {name: statistics.median(times) for name, times in samples.items()}


def compare(ours: list[Contender], others: list[Contender], operations: list[str], options: argparse.Namespace) -> bool:
    width = max(map(len, operations)) + 1
    names = [each.name for each in ours + others]
    print(" " * width + "".join(f"{name:>13}" for name in names + [f"x {each.name}" for each in ours]))
    ratios: dict[str, dict[str, float]] = {each.name: {} for each in ours}
    complete = True
    for operation in operations:
        times = medians(ours + others, operation, options)
        best = min((times[each.name] for each in others if each.name in times), default=None)
        cells = [f"{times[name]:.1f}" if name in times else "fails" for name in names]
        for name, row in ratios.items():
            complete &= name in times
            if best and name in times:
                row[operation] = best / times[name]
            cells.append(f"{row[operation]:.2f}" if operation in row else "-")
        print(f"{operation:{width}}" + "".join(f"{cell:>13}" for cell in cells), flush=True)
    for name, row in ratios.items():
        if row:
            worst = ", ".join(f"{key} {row[key]:.2f}x" for key in sorted(row, key=row.__getitem__)[:3])
            print(f"{name}: {statistics.geometric_mean(row.values()):.2f}x the best peer; worst {worst}")
    return complete


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default="yardstick")
    parser.add_argument("--images", type=int, default=2)
    options = parse_options(parser, repeats=3)
    rivals = peers(options, paths((SUITES | MPI_TWINS)[options.suite]), plain_mpi=options.suite in MPI_TWINS)
    with tempfile.TemporaryDirectory() as work:
        ours = our_builds(options, paths(SUITES[options.suite]))
        if unbuilt := [each.name for each in ours if not each.compile(Path(work))]:
            sys.exit(f"the benchmark does not build with {', '.join(unbuilt)}")
        others = [each for each in rivals if each.compile(Path(work))]
        operations = [
            name for name in run(ours[0], options.images, "--list").split() if re.search(options.pattern, name)
        ]
        if not operations:
            sys.exit(f"no operation matches {options.pattern!r}")
        sys.exit(0 if compare(ours, others, operations, options) else 1)


if __name__ == "__main__":
    main()
