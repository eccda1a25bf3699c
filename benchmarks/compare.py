#!/usr/bin/env python3
"""Times an installed build beside the other runtimes that are installed, taking turns in one run.

Prints nanoseconds for each operation, and the best peer's time over ours. Peers are OpenCoarrays on MPICH and on
Open MPI, the archive that $CAF_SHMEM names (built with the last compiler), and for `exchange` plain MPI.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUITES = {"yardstick": ["yardstick.f90"], "exchange": ["workloads.f90", "exchange.f90"]}
MPI_TWINS = {"exchange": ["workloads.f90", "mpi/exchange.f90"]}


@dataclass
class Contender:
    name: str
    build: list[str]
    launch: list[str]
    env: dict[str, str] = field(default_factory=dict)
    folder: Path = Path()

    def execute(self, command: list[str], seconds: float) -> str | None:
        """The command's output, if it succeeds in time. A launcher that is told to end takes its job with it."""
        try:
            done = subprocess.run(
                ["timeout", str(seconds), *command],
                env=os.environ | self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                text=True,
                errors="replace",
            )
        except subprocess.CalledProcessError:
            return None
        return done.stdout

    def compile(self, work: Path) -> bool:
        self.folder = Path(tempfile.mkdtemp(dir=work))
        return self.execute([*self.build, "-O2", "-o", "program"], 600) is not None

    def run(self, argument: str) -> str | None:
        return self.execute([*self.launch, "./program", argument], 60)

    def time(self, operation: str) -> float | None:
        found = re.search(rf"^{re.escape(operation)} ([\d.]+)$", self.run(operation) or "", re.MULTILINE)
        return float(found[1]) if found else None


def paths(names: list[str]) -> list[str]:
    return [str(HERE / name) for name in names]


def our_builds(options: argparse.Namespace) -> list[Contender]:
    network = {"CAF_TRANSPORT": "fabric", "FI_TCP_IFACE": "lo", "FI_NET_IFACE": "lo"} if options.network else {}
    return [
        Contender(
            "ours/" + subprocess.check_output([compiler, "-dumpversion"], text=True).strip().split(".")[0],
            [f"{options.prefix}/bin/caf", *paths(SUITES[options.suite])],
            [f"{options.prefix}/bin/cafrun", "-n", options.images],
            {"CAF_FC": compiler} | network,
        )
        for compiler in options.compiler
    ]


def peers(options: argparse.Namespace) -> list[Contender]:
    sources = paths(SUITES[options.suite])
    open_mpi = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo"
    mpich = {"UCX_NET_DEVICES": "lo"}
    if options.network:
        open_mpi += " --mca pml ob1 --mca btl tcp,self --mca osc pt2pt --mca btl_tcp_if_include lo"
        mpich |= {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self"}
    found = []
    for mpi, flags, env in [("mpich", [], mpich), ("openmpi", open_mpi.split(), {})]:
        launch = [f"mpiexec.{mpi}", *flags, "-n", options.images]
        if not shutil.which(launch[0]):
            continue
        if options.suite in MPI_TWINS:
            found.append(Contender(mpi, [f"mpifort.{mpi}", *paths(MPI_TWINS[options.suite])], launch, env))
        else:
            found.append(Contender(f"OC+{mpi}", ["gfortran", "-fcoarray=lib", *sources, f"-lcaf_{mpi}"], launch, env))
    if (archive := os.environ.get("CAF_SHMEM")) and not options.network and options.suite not in MPI_TWINS:
        build = [options.compiler[-1], "-fcoarray=lib", *sources, archive]
        found.append(Contender("caf_shmem", build, [], {"GFORTRAN_NUM_IMAGES": options.images}))
    return found


def medians(contenders: list[Contender], operation: str, repeats: int) -> dict[str, float]:
    """By name, for those that never fail."""
    samples: dict[str, list[float]] = {each.name: [] for each in contenders}
    for _ in range(repeats):
        for each in [each for each in contenders if each.name in samples]:
            if (sample := each.time(operation)) is None:
                del samples[each.name]
            else:
                samples[each.name].append(sample)
    return {name: statistics.median(times) for name, times in samples.items()}


def compare(ours: list[Contender], others: list[Contender], operations: list[str], repeats: int) -> bool:
    width = max(map(len, operations)) + 1
    names = [each.name for each in ours + others]
    print(" " * width + "".join(f"{name:>13}" for name in names + [f"x {each.name}" for each in ours]))
    ratios: dict[str, dict[str, float]] = {each.name: {} for each in ours}
    complete = True
    for operation in operations:
        times = medians(ours + others, operation, repeats)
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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks operations")
    parser.add_argument("--prefix", type=lambda text: Path(text).resolve(), required=True, help="the installed tree")
    parser.add_argument("--suite", choices=SUITES, default="yardstick")
    parser.add_argument("--compiler", action="append", help="may be repeated (default: gfortran)")
    parser.add_argument("--images", default="2")
    parser.add_argument("--network", action="store_true", help="TCP on loopback between all images")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    options.compiler = options.compiler or ["gfortran"]
    with tempfile.TemporaryDirectory() as work:
        ours = our_builds(options)
        if unbuilt := [each.name for each in ours if not each.compile(Path(work))]:
            sys.exit(f"the benchmark does not build with {', '.join(unbuilt)}")
        others = [each for each in peers(options) if each.compile(Path(work))]
        operations = [name for name in (ours[0].run("--list") or "").split() if re.search(options.pattern, name)]
        if not operations:
            sys.exit(f"no operation matches {options.pattern!r}")
        sys.exit(0 if compare(ours, others, operations, options.repeats) else 1)


if __name__ == "__main__":
    main()
