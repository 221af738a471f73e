"""Times sqlrdd beside its peers, checks that their answers agree, and lists the worst ratios first.

    python -m benchmarks operators functions --peers PYTHON --json results.json
    python -m benchmarks --show results.json --chart docs/benchmarks.svg

The exit status is 1 if sqlrdd fails a job or gives another answer than a peer.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from benchmarks import chart, report
from benchmarks.engines import ENGINES
from benchmarks.harness import ROOT, Options, race
from benchmarks.parts import commands, fixed_costs, formats, frames, queries, rdds, results

PARTS = {
    part.name: part
    for module in (queries, formats, results, frames, rdds, commands, fixed_costs)
    for part in module.PARTS
}


def absolute(path):
    return Path(os.path.abspath(path))  # A virtual environment's Python is a link, which must not be followed.


def parser():
    listing = "\n".join(f"  {part.name:<12} {part.title}" for part in PARTS.values())
    made = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"parts:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, here = made.add_argument, sys.executable
    add("parts", nargs="*", metavar="PART", help="all of them by default")
    add("--peers", type=absolute, default=here, metavar="PYTHON", help="has duckdb, pyspark, pandas and tpcgen-cli")
    add("--sail", type=absolute, metavar="PYTHON", help="has pysail, and with it the TPC queries (default: --peers)")
    add("--against", nargs="+", choices=ENGINES, metavar="ENGINE", help=f"other peers than usual: {', '.join(ENGINES)}")
    add("--data", type=absolute, default=ROOT / "build/benchmarks", metavar="FOLDER", help="where tables are kept")
    add("--scale", type=float, default=1, help="TPC's scale factor, which also sizes the other parts")
    add("--runs", type=int, default=3, help="a first run, and the rest are warm")
    add("--vary", action="store_true", help="give each run of a query other literals")
    add("--only", nargs="+", default=[], metavar="JOB", help="names or patterns, such as q13 or 'regex_*'")
    add("--conf", action="append", default=[], metavar="KEY=VALUE", help="a setting for sqlrdd")
    add("--scripts", nargs="+", type=absolute, default=[], metavar="FOLDER", help="more jobs for the part `commands`")
    add("--json", type=Path, metavar="FILE", help="add the results to this file, in place of those of the same races")
    add("--show", type=Path, metavar="FILE", help="run nothing, and report the results in this file")
    add("--chart", type=Path, metavar="FILE", help="draw the results as an SVG")
    return made


def main():
    given = (usage := parser()).parse_args()
    if unknown := [name for name in given.parts if name not in PARTS]:
        usage.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    if given.runs < 2:
        usage.error("--runs must be at least 2: a first run and a warm one")
    if given.show:
        saved = json.loads(given.show.read_text())
        races = [each for each in saved.values() if not given.parts or each["part"] in given.parts]
        print(*map(report.table, races), sep="\n")
    else:
        given.sail = given.sail or given.peers
        options = Options(**{name: getattr(given, name) for name in Options._fields})
        saved, races = json.loads(given.json.read_text()) if given.json and given.json.exists() else {}, []
        for name in given.parts or PARTS:
            races.append(result := race(PARTS[name], options))
            print(report.table(result), flush=True)
            saved[report.heading(result)] = result
            if given.json:
                given.json.write_text(json.dumps(saved, indent=1) + "\n")
    print(report.summary(races))
    if given.chart:
        given.chart.write_text(chart.drawn(races))
    return any(map(report.faults, races))


if __name__ == "__main__":
    sys.exit(main())
