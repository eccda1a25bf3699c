#!/usr/bin/env python3
"""Runs the wide benchmark on an installed build and its peers, and prints the rows from worst to best.

docs/wide-benchmark.md describes the rows and the method. The status is 1 if our runtime fails a row.
"""

import argparse
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from contenders import HERE, Contender, our_builds, parse_options, paths, peers
from wide_report import C_INTERFACE, Results, image_count, print_report, write_csv

SOURCES = ["harness.f90", "elements.f90", "transfers.F90", "collectives.F90", "synchronization.f90", "wide.F90"]
C_SOURCES = ["harness.f90", "c_rows.c", "wide.F90"]
CORES = len(os.sched_getaffinity(0))


def outcomes(contender: Contender, rows: list[str], seconds: float) -> Generator[list[str], None, None]:
    """Launches the program once, and yields the words after each row's name, up to a crash or a hang."""
    process = contender.start(contender.command(image_count(rows[0]), rows), seconds * (len(rows) + 1))
    assert process.stdout
    output = b""
    try:
        for row in rows:
            deadline = time.monotonic() + seconds
            while not (found := re.search(rf"^{re.escape(row)} (.+)\n".encode(), output, re.MULTILINE)):
                if not select.select([process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                    yield ["hangs"]
                    return
                if not (more := os.read(process.stdout.fileno(), 1 << 16)):
                    yield ["crashes"]
                    return
                output += more
            output = output[found.end() :]
            yield found[1].decode().split()
    finally:
        process.terminate()
        process.communicate()


def run_rows(contender: Contender, rows: list[str], results: Results, seconds: float, budget: float) -> None:
    """Runs rows that have the same number of images, starting again after each failure, until `budget` is spent."""
    deadline = time.monotonic() + budget
    pending = [row for row in rows if (row, contender.name) not in results.faults]
    while pending and time.monotonic() < deadline:
        with closing(outcomes(contender, pending.copy(), seconds)) as launch:
            for position, words in enumerate(launch):
                # An earlier row may have done the damage, so only a fresh process is blamed for a crash.
                if words == ["crashes"] and position > 0:
                    break
                results.record(pending.pop(0), contender.name, words)
                if words == ["wrong"] or time.monotonic() > deadline:
                    break


def measure(ours: list[Contender], others: list[Contender], results: Results, options: argparse.Namespace) -> None:
    for _ in range(options.repeats):
        for images, group in groupby(sorted(results.rows, key=image_count), key=image_count):
            rows = list(group)
            for each in ours + others:
                started = time.monotonic()
                if each in ours:
                    run_rows(each, rows, results, 10 * options.timeout, float("inf"))
                else:
                    run_rows(each, rows, results, options.timeout, options.budget if images > CORES else float("inf"))
                print(f"{each.name}, {images} images: {time.monotonic() - started:.1f} s", file=sys.stderr)


def build(contenders: list[Contender], work: Path) -> list[Contender]:
    """Those that can be built."""
    inputs = tuple(sorted((HERE / "wide").iterdir()))
    with ThreadPoolExecutor(CORES) as pool:
        built = list(pool.map(lambda each: each.compile(work, inputs), contenders))
    for each in [each for each, good in zip(contenders, built, strict=True) if not good]:
        print(f"the benchmark does not build with {each.name}", file=sys.stderr)
    return [each for each, good in zip(contenders, built, strict=True) if good]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="time only our runtime")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), help="keep the programs here between runs")
    parser.add_argument("--csv", type=Path, help="also write the results here")
    parser.add_argument("--timeout", type=float, help="a peer's seconds for one row (default: 5, or 15 with --network)")
    parser.add_argument("--budget", type=float, default=5, help="a peer's seconds for each image count above the cores")
    options = parse_options(parser, repeats=1)
    options.timeout = options.timeout or (15 if options.network else 5)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding ends the job that is running.
    names = subprocess.check_output(paths(["wide/rows.sh"]), text=True).split()
    if not (rows := [name for name in names if re.search(options.pattern, name)]):
        sys.exit(f"no row matches {options.pattern!r}")

    sources = paths([f"wide/{name}" for name in SOURCES])
    c_sources = ["-DC_ROWS", f"-I{options.prefix}/include", *paths([f"wide/{name}" for name in C_SOURCES])]
    ours = [*our_builds(options, sources), replace(our_builds(options, c_sources)[0], name=C_INTERFACE)]
    with tempfile.TemporaryDirectory() as scratch:
        built = build(ours + ([] if options.no_peers else peers(options, sources)), options.work or Path(scratch))
        if built[: len(ours)] != ours:
            sys.exit(1)
        others = built[len(ours) :]
        results = Results(rows, [each.name for each in ours], [each.name for each in others])
        measure(ours, others, results, options)
        run_rows(ours[-1], results.memcpy_rows(), results, 10 * options.timeout, float("inf"))
    print_report(results)
    if options.csv:
        write_csv(results, options.csv)
    sys.exit(1 if any(results.failures(name) for name in results.ours) else 0)


if __name__ == "__main__":
    main()
