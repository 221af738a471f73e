"""The parts of the benchmark suite that decide what is reported. Nothing here is timed."""

from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ([(1, "a"), (None, "b")], [(None, "b"), (1, "a")], True),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)], False),
        ([(1,)], [(1,), (1,)], False),
        ([(0.1 + 0.2,)], [(0.3,)], True),
        ([(10**12,)], [(10**12 + 1,)], False),
        ([(Decimal("0.333333"),)], [(1 / 3,)], True),
        ([(Decimal("0.33"),)], [(Decimal("0.34"),)], False),
        ([(None,)], [(0,)], False),
    ],
)
def test_answers_agree_only_up_to_order_and_rounding(ours, theirs, same):
    from benchmarks.answers import agree

    assert agree(ours, theirs) is same


def test_later_runs_have_other_literals():
    from benchmarks.literals import varied

    sql = "a LIKE '${x|y}%' AND d < '1999-2-28' AND n BETWEEN 20 AND 30 AND r > 10.5 AND k = 1"
    assert [varied(sql, run) for run in range(3)] == [
        "a LIKE 'x%' AND d < '1999-2-28' AND n BETWEEN 20 AND 30 AND r > 10.5 AND k = 1",
        "a LIKE 'y%' AND d < '1999-03-01' AND n BETWEEN 21 AND 31 AND r > 10.5 AND k = 1",
        "a LIKE 'x%' AND d < '1999-02-27' AND n BETWEEN 19 AND 29 AND r > 10.5 AND k = 1",
    ]


def test_the_report_puts_losses_first_and_names_faults():
    from benchmarks import chart, report

    ours = {"start": 1, "jobs": {"win": {"seconds": [2, 1, 3]}, "loss": {"seconds": [9, 8, 8]}}}
    theirs = {"start": 0, "jobs": {"win": {"seconds": [4, 4, 4]}, "loss": {"seconds": [2, 2, 2], "differs": True}}}
    race = {"part": "p", "title": "A & B", "scale": 1, "conf": [], "only": [], "varied": False, "against_itself": False}
    race["entrants"] = {"sqlrdd": ours, "duckdb": theirs, "duckdb-loaded": theirs}
    assert [line.split()[0] for line in report.table(race).splitlines()[3:]] == ["loss", "win", "(start)"]
    assert report.totals(race, "sqlrdd", "duckdb") == [(12, 9), (6, 6)]
    assert report.faults(race)[0] == "loss has another answer on duckdb"
    dots = [each.text for each in ElementTree.fromstring(chart.drawn([race])).findall(".//{*}title")]
    assert dots == ["win: 0.50", "loss: 4.50", "win: 0.25", "loss: 4.00"]
