"""The wide benchmark's results: ratios, the sorted table, and the summary."""

import csv
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

C_INTERFACE = "ours/C"
SHMEM = "caf_shmem"
# A family is flagged if its time per byte rises by this factor from one size to the next, and by more than memcpy's.
STEEP = 1.5
WORST = 8


def image_count(row: str) -> int:
    return int(row.partition("@")[2] or 2)


def memcpy_row(size: int) -> str:
    return f"memcpy-i1-flat-{size}"


@dataclass
class Results:
    rows: list[str]
    ours: list[str]
    peers: list[str]
    sizes: dict[str, int] = field(default_factory=dict)
    # Both by row and runtime.
    samples: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    faults: dict[tuple[str, str], str] = field(default_factory=dict)

    def record(self, row: str, name: str, words: list[str]) -> None:
        if len(words) == 2:
            self.samples.setdefault((row, name), []).append(float(words[0]))
            self.sizes.setdefault(row, int(words[1]))
        else:
            self.faults[row, name] = words[0]

    def memcpy_rows(self) -> list[str]:
        return [memcpy_row(size) for size in sorted(set(self.sizes.values())) if size]

    def time(self, row: str, name: str) -> float | None:
        samples = self.samples.get((row, name))
        return statistics.median(samples) if samples and (row, name) not in self.faults else None

    def memcpy_time(self, row: str) -> float | None:
        """Rows of many images are bound by waiting, not by copying, so they have none."""
        return self.time(memcpy_row(self.sizes.get(row, 0)), C_INTERFACE) if image_count(row) <= 2 else None

    def fault(self, row: str, name: str) -> str | None:
        """Only the C interface may lack a row."""
        fault = self.faults.get((row, name))
        return None if (name, fault) == (C_INTERFACE, "absent") else fault

    def failures(self, name: str) -> list[str]:
        return [row for row in self.rows if self.fault(row, name)]

    def ratios(self) -> dict[str, dict[str, float]]:
        """Columns of another's time over ours, by heading and row."""
        best = {row: min(filter(None, (self.time(row, p) for p in self.peers)), default=None) for row in self.rows}
        pairs = [(name, "best", best) for name in self.ours]
        if SHMEM in self.peers:  # It is built with the last compiler, which precedes the C interface.
            pairs.append((self.ours[-2], "shmem", {row: self.time(row, SHMEM) for row in self.rows}))
        pairs += [(name, "memcpy", {row: self.memcpy_time(row) for row in self.rows}) for name in self.ours]
        columns = {
            f"{name.removeprefix('ours/')}:{label}": {
                row: theirs / mine for row in self.rows if (theirs := times[row]) and (mine := self.time(row, name))
            }
            for name, label, times in pairs
        }
        return {heading: column for heading, column in columns.items() if column}


def table(results: Results) -> list[list[str]]:
    """A heading, then the rows in the order of the first ratio."""
    names, ratios = results.ours + results.peers, results.ratios()
    order = next(iter(ratios.values()), {})

    def cell(row: str, name: str) -> str:
        time = results.time(row, name)
        return f"{time:.1f}" if time else "fails" if results.fault(row, name) else "-"

    return [["row", "bytes", *names, *ratios]] + [
        [row, str(results.sizes.get(row, "-"))]
        + [cell(row, name) for name in names]
        + [f"{column[row]:.3f}" if row in column else "-" for column in ratios.values()]
        for row in sorted(results.rows, key=lambda row: order.get(row, float("inf")))
    ]


def steep_steps(results: Results, name: str) -> Iterator[str]:
    """Neighbouring sizes of a family, whose rows differ only in their last extent, where cost outgrows size."""
    families = defaultdict(list)
    for row in results.rows:
        if (time := results.time(row, name)) and (copy := results.memcpy_time(row)):
            families[re.sub(r"\d+(?=@|$)", "", row, count=1)].append((results.sizes[row], time, copy, row))
    for family in families.values():
        for (size, time, copy, row), (next_size, next_time, next_copy, next_row) in pairwise(sorted(family)):
            growth = next_size / size
            rise, copy_rise = next_time / time / growth, next_copy / copy / growth
            if rise > max(STEEP, copy_rise):
                yield f"{row} to {next_row}: {rise:.1f}x per byte (memcpy {copy_rise:.1f}x)"


def print_report(results: Results) -> None:
    lines = table(results)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print("Nanoseconds for one round. A:B is B's time over that of ours/A, so more is better.")
    for row, *cells in lines:
        print(row.ljust(widths[0]), *(cell.rjust(width + 1) for cell, width in zip(cells, widths[1:], strict=True)))
    print()
    for name in results.ours:
        for step in steep_steps(results, name):
            print(f"{name} grows faster than the size from {step}")
        for row in results.failures(name):
            print(f"{name} FAILS {row}: {results.fault(row, name)}")
    for name in results.peers:
        faults = [results.fault(row, name) for row in results.failures(name)]
        kinds = "".join(f", {faults.count(kind)} {kind}" for kind in sorted(set(filter(None, faults))))
        print(f"{name}: {sum(bool(results.time(row, name)) for row in results.rows)} rows timed{kinds}")
    for heading, column in results.ratios().items():
        worst = ", ".join(f"{row} {column[row]:.3f}" for row in sorted(column, key=column.__getitem__)[:WORST])
        print(f"\n{heading} {statistics.geometric_mean(column.values()):.2f}x over {len(column)} rows; worst {worst}")


def write_csv(results: Results, path: Path) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(table(results))
