#!/usr/bin/env python3
"""Draws docs/speed.svg from the table of single operations in docs/performance.md."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| `(\w+)` \| ([\d,.]+) \| [\d,.]+ \| ([\d,.]+) \|", re.MULTILINE)
TICKS = (1, 2, 5, 10, 20, 50)
WIDTH, LEFT, TOP, PITCH = 640, 150, 64, 16
PIXELS_PER_DECADE = 265
FONT = 'font-family="sans-serif" font-size="11" fill="#222"'


def speed_ups() -> list[tuple[float, str]]:
    """The best peer's time over ours, on one host with gfortran 12, for each row that has a peer."""
    rows = ROW.findall((DOCS / "performance.md").read_text())
    return sorted(
        ((float(peer.replace(",", "")) / float(ours.replace(",", "")), name) for name, ours, peer in rows), reverse=True
    )


def place(ratio: float) -> float:
    return round(LEFT + PIXELS_PER_DECADE * math.log10(ratio), 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def main() -> None:
    rows = speed_ups()
    bottom = TOP + PITCH * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 12}" {FONT}>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(
            12, 20, "Times as fast as the best other runtime, for each operation", 'font-size="14" font-weight="bold"'
        ),
        text(12, 37, "Two images on one host, gfortran 12, logarithmic scale", 'fill="#666"'),
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick)} {TOP - 4}V{bottom}" stroke="{"#666" if tick == 1 else "#e4e4e4"}"/>')
        parts.append(text(place(tick), TOP - 8, f"{tick}x", 'text-anchor="middle" fill="#666"'))
    for index, (ratio, name) in enumerate(rows):
        y = TOP + PITCH * index
        parts.append(text(LEFT - 24, y + 11, name, 'text-anchor="end"'))
        parts.append(f'<path d="M{LEFT} {y + 7}H{place(ratio)}" stroke="#2a6fb0" stroke-width="11"/>')
        parts.append(text(max(place(ratio), LEFT) + 4, y + 11, f"{ratio:.1f}"))
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
