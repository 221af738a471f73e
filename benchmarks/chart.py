"""Draws each job's ratio to DuckDB as a dot and each total as a bar, with first and warm runs side by side."""

import math
from xml.sax.saxutils import escape

from benchmarks import report

PANELS = (
    ("first", "duckdb", "First run, against DuckDB on Parquet"),
    ("warm", "duckdb-loaded", "Warm run, against DuckDB with tables loaded"),
)
LABELS, PANEL, GAP, ROW, TOP = 210, 320, 40, 54, 40  # Pixels.
DOUBLINGS = 4  # On either side of 1. A ratio beyond them is drawn at the edge.
WIN, LOSS, INK, RULE = "#1a7f8e", "#c8501e", "#222", "#ddd"


def drawn(races):
    races = [race for race in races if all(peer in race["entrants"] for _, peer, _ in PANELS)]
    width, bottom = LABELS + len(PANELS) * (PANEL + GAP), TOP + ROW * len(races)
    shapes = [f'<rect width="{width}" height="{bottom + 60}" fill="white"/>']
    for row, race in enumerate(races):
        middle = TOP + ROW * (row + 0.5)
        shapes.append(_text(10, middle - 2, race["title"], "start", "bold"))
        shapes.append(_text(10, middle + 13, report.heading(race).removeprefix(race["title"]).strip(" ()"), "start"))
    for number, (kind, peer, title) in enumerate(PANELS):
        left = LABELS + number * (PANEL + GAP)
        shapes.append(_text(left + PANEL / 2, TOP - 16, title, weight="bold"))
        for power in range(-DOUBLINGS, DOUBLINGS + 1):
            x = _across(left, 2**power)
            shapes.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{RULE if power else INK}"/>')
            shapes.append(_text(x, bottom + 16, f"{2**power}" if power >= 0 else f"1/{2**-power}"))
        for row, race in enumerate(races):
            shapes += _strip(race, kind, peer, left, TOP + ROW * row)
    legend = "sqlrdd's time over DuckDB's: left of 1 is faster. A dot is a query, and the bar is the total."
    shapes.append(_text(width / 2, bottom + 44, legend))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 60}" font-family="sans-serif"'
    return "\n".join([f'{opening} font-size="12">', *shapes, "</svg>\n"])


def _strip(race, kind, peer, left, top):
    ours, theirs = report.times(race, "sqlrdd"), report.times(race, peer)
    for number, name in enumerate(name for name in ours if name in theirs):
        ratio = getattr(ours[name].over(theirs[name]), kind)
        y = top + 22 + number * 7 % 24  # Spread out, so that fewer dots hide each other.
        dot = f'cx="{_across(left, ratio):.1f}" cy="{y}" r="2.5" fill="{LOSS if ratio > 1 else WIN}" opacity="0.6"'
        yield f"<circle {dot}><title>{escape(name)}: {ratio:.2f}</title></circle>"
    if both := report.totals(race, "sqlrdd", peer):
        x = _across(left, total := getattr(report.Times.over(*both), kind))
        yield f'<path d="M{x:.1f} {top + 18}v32" stroke="{INK}" stroke-width="3"/>'
        yield _text(x, top + 14, f"{total:.2f}", weight="bold")


def _across(left, ratio):
    return left + PANEL / 2 * (1 + max(-1, min(1, math.log2(ratio) / DOUBLINGS)))


def _text(x, y, words, anchor="middle", weight="normal"):
    style = f'text-anchor="{anchor}" font-weight="{weight}" fill="{INK}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'
