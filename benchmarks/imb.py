#!/usr/bin/env python3
"""Runs the Intel MPI Benchmarks on our MPI library and on MPICH, taking turns, and prints microseconds.

The programs are in the `bin` folder of PyPI's `impi-rt` wheel. Copy them out, or they find Intel's own library.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

SIZES = [8, 4096, 1 << 20]
BENCHMARKS = {"IMB-MPI1": ["PingPong", "Barrier", "Allreduce", "Bcast"], "IMB-RMA": ["Unidir_put", "Unidir_get"]}
REPEATS = 5


def times(report: str) -> dict[str, float]:
    """By size. Of several tables the first counts, which for RMA completes each transfer before the next."""
    found: dict[str, float] = {}
    columns: list[str] = []
    for words in map(str.split, report.splitlines()):
        if "#repetitions" in words:
            columns = words
        elif columns and words and words[0].isdigit():
            row = dict(zip(columns, words, strict=True))
            found.setdefault(row.get("#bytes", ""), float(row.get("t[usec]") or row["t_max[usec]"]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prefix", required=True, help="the installed tree")
    parser.add_argument("folder", type=Path, help="holds IMB-MPI1 and IMB-RMA")
    options = parser.parse_args()
    mpich = subprocess.check_output(["cc", "-print-file-name=libmpich.so.12"], text=True).strip()
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as work:
        Path(work, "libmpi.so.12").symlink_to(mpich)
        sizes = Path(work, "sizes")
        sizes.write_text("".join(f"{size}\n" for size in SIZES))
        launchers = {
            "ours": [f"{options.prefix}/bin/cafrun", "--mpi-library"],
            "MPICH": ["mpiexec.mpich", "-bind-to", "core", "-genv", "LD_LIBRARY_PATH", work],
        }
        for program, benchmarks in [*BENCHMARKS.items()] * REPEATS:
            for benchmark in benchmarks:
                for name, launcher in launchers.items():
                    command = [*launcher, "-n", "2", str(options.folder / program), "-msglen", str(sizes), benchmark]
                    report = subprocess.check_output(command, text=True, env=os.environ | {"UCX_NET_DEVICES": "lo"})
                    for size, time in times(report).items():
                        samples[f"{benchmark} {size}"][name].append(time)
    print(f"{'':20}{'ours':>10}{'MPICH':>10}{'ratio':>10}")
    ratios = []
    for row, by_name in samples.items():
        ours, theirs = (statistics.median(by_name[name]) for name in launchers)
        ratios.append(theirs / ours)
        print(f"{row:20}{ours:10.2f}{theirs:10.2f}{ratios[-1]:10.2f}")
    print(f"{statistics.geometric_mean(ratios):.2f}x MPICH; worst {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
