"""The runtimes that a benchmark compares, and how each builds and launches a program."""

import argparse
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
IMAGES = "{images}"  # In a launch command, this stands for the number of images.


@dataclass
class Contender:
    name: str
    build: list[str]
    launch: list[str]
    env: dict[str, str] = field(default_factory=dict)
    folder: Path = Path()

    def start(self, command: list[str], seconds: float) -> subprocess.Popen[bytes]:
        """Ends the command if it is late or is terminated. A launcher that is told to end takes its job with it."""
        return subprocess.Popen(
            ["timeout", "--kill-after=2", str(seconds), *command],
            env=os.environ | self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def execute(self, command: list[str], seconds: float) -> str | None:
        """The command's output, if it succeeds in time."""
        process = self.start(command, seconds)
        output = process.communicate()[0]
        return output.decode(errors="replace") if process.returncode == 0 else None

    def compile(self, work: Path, inputs: tuple[Path, ...] = ()) -> bool:
        """Given its `inputs`, keeps a program that the same command has built since they last changed."""
        self.folder = work / self.name.replace("/", "-")
        self.folder.mkdir(parents=True, exist_ok=True)
        record = self.folder / "recipe"
        recipe = repr((self.build, self.env.get("CAF_FC"), [each.stat().st_mtime_ns for each in inputs]))
        if inputs and record.exists() and record.read_text() == recipe:
            return True
        record.unlink(missing_ok=True)
        if self.execute([*self.build, "-O2", "-o", "program"], 600) is None:
            return False
        record.write_text(recipe)
        return True

    def command(self, images: int, arguments: list[str]) -> list[str]:
        return [*(word.replace(IMAGES, str(images)) for word in self.launch), "./program", *arguments]


def parse_options(parser: argparse.ArgumentParser, repeats: int) -> argparse.Namespace:
    """Adds the options that all benchmarks have."""
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks rows")
    parser.add_argument("--prefix", type=lambda text: Path(text).resolve(), required=True, help="the installed tree")
    parser.add_argument("--compiler", action="append", help="may be repeated (default: gfortran)")
    parser.add_argument("--network", action="store_true", help="TCP on loopback between all images")
    parser.add_argument("--repeats", type=int, default=repeats, help="turns for each runtime; the median counts")
    options = parser.parse_args()
    options.compiler = options.compiler or ["gfortran"]
    return options


def paths(names: list[str]) -> list[str]:
    return [str(HERE / name) for name in names]


def our_builds(options: argparse.Namespace, sources: list[str]) -> list[Contender]:
    network = {"CAF_TRANSPORT": "fabric", "FI_TCP_IFACE": "lo", "FI_NET_IFACE": "lo"} if options.network else {}
    return [
        Contender(
            "ours/" + subprocess.check_output([compiler, "-dumpversion"], text=True).strip().split(".")[0],
            [f"{options.prefix}/bin/caf", *sources],
            [f"{options.prefix}/bin/cafrun", "-n", IMAGES],
            {"CAF_FC": compiler} | network,
        )
        for compiler in options.compiler
    ]


def peers(options: argparse.Namespace, sources: list[str], plain_mpi: bool = False) -> list[Contender]:
    # Open MPI otherwise waits for seconds after each failure.
    open_mpi = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0"
    mpich = {"UCX_NET_DEVICES": "lo"}
    if options.network:
        open_mpi += " --mca pml ob1 --mca btl tcp,self --mca osc pt2pt --mca btl_tcp_if_include lo"
        mpich |= {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self"}
    found = []
    for mpi, flags, env in [("mpich", [], mpich), ("openmpi", open_mpi.split(), {})]:
        launch = [f"mpiexec.{mpi}", *flags, "-n", IMAGES]
        if not shutil.which(launch[0]):
            continue
        if plain_mpi:
            found.append(Contender(mpi, [f"mpifort.{mpi}", *sources], launch, env))
        else:
            found.append(Contender(f"OC+{mpi}", ["gfortran", "-fcoarray=lib", *sources, f"-lcaf_{mpi}"], launch, env))
    if (archive := os.environ.get("CAF_SHMEM")) and not options.network and not plain_mpi:
        build = [options.compiler[-1], "-fcoarray=lib", *sources, archive]
        found.append(Contender("caf_shmem", build, ["env", f"GFORTRAN_NUM_IMAGES={IMAGES}"]))
    return found
