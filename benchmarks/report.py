"""Results as text, the worst ratios first. A ratio is sqlrdd's time over the other's."""

import statistics
from typing import NamedTuple

NOTICEABLE = 0.05  # Seconds. A job that is quicker on both engines is left out of the worst.
WORST = 25


class Times(NamedTuple):
    first: float
    warm: float

    def over(self, other):
        return Times(self.first / other.first, self.warm / other.warm)


def heading(race):
    notes = [f"scale {race['scale']:g}", *race["conf"], *race["only"], *["literals varied"] * race["varied"]]
    return f"{race['title']} ({', '.join(notes)})"


def times(race, label):
    """For each job that the entrant finished. Runs with other literals are other work, so all of them count."""
    warm = statistics.mean if race["varied"] else min
    jobs = race["entrants"][label]["jobs"].items()
    return {name: Times(job["seconds"][0], warm(job["seconds"][1:])) for name, job in jobs if "error" not in job}


def totals(race, *labels):
    """Over the jobs that all of these entrants finished. The first runs include the start."""
    each = [times(race, label) for label in labels]
    common = [name for name in each[0] if all(name in other for other in each)]
    return [
        Times(race["entrants"][label]["start"] + sum(jobs[n].first for n in common), sum(jobs[n].warm for n in common))
        for label, jobs in zip(labels, each, strict=True)
        if common
    ]


def faults(race):
    """What makes sqlrdd's figures void."""
    (ours, result), *others = race["entrants"].items()
    found = [f"{name} failed on {ours}: {job['error']}" for name, job in result["jobs"].items() if "error" in job]
    for label, other in others:
        found += [f"{name} has another answer on {label}" for name, job in other["jobs"].items() if "differs" in job]
    return found


def table(race):
    ours, *others = labels = list(race["entrants"])
    timed = {label: times(race, label) for label in labels}

    def worst(name):
        both = [label for label in others if name in timed[ours] and name in timed[label]]
        return max((timed[ours][name].over(timed[label][name]).warm for label in both), default=float("inf"))

    def cells(label, name):
        job, own, theirs = race["entrants"][label]["jobs"].get(name), timed[ours].get(name), timed[label].get(name)
        spent = _pair(theirs, 1000, 1) if theirs else "FAILED" if job else ""
        ratio = "DIFFERS" if job and "differs" in job else _pair(own.over(theirs)) if own and theirs else ""
        return [spent] if label == ours else [spent, ratio]

    rows = [["ms, first / warm", ours, *(cell for label in others for cell in (label, "ratio"))]]
    for name in sorted(race["entrants"][ours]["jobs"], key=worst, reverse=True):
        rows.append([name, *(cell for label in labels for cell in cells(label, name))])
    starts = [f"{1000 * race['entrants'][label]['start']:.1f}" for label in labels]
    rows.append(["(start)", starts[0], *(cell for start in starts[1:] for cell in (start, ""))])
    return f"\n{heading(race)}\n{_aligned(rows)}"


def summary(races):
    sums, losses, notes = [["seconds, first / warm", "against", "ours", "theirs", "ratio"]], [], []
    for race in races:
        ours, *others = race["entrants"]
        own = times(race, ours)
        notes += [f"{race['part']}: {fault}" for fault in faults(race)]
        for label in others:
            if both := totals(race, ours, label):
                sums.append([heading(race), label, *map(_pair, both), _pair(Times.over(*both))])
            jobs = race["entrants"][label]["jobs"].items()
            notes += [f"{race['part']}: {n} failed on {label}: {job['error']}" for n, job in jobs if "error" in job]
            for name, theirs in times(race, label).items():
                if name in own and not race["against_itself"] and max(own[name].warm, theirs.warm) >= NOTICEABLE:
                    losses.append((own[name].over(theirs).warm, f"{race['part']} {name}", label, own[name], theirs))
    worst = [["worst warm ratios, ms", "against", "ours", "theirs", "ratio"]]
    for _, name, label, own, theirs in sorted(losses, reverse=True)[:WORST]:
        worst.append([name, label, _pair(own, 1000, 0), _pair(theirs, 1000, 0), _pair(own.over(theirs))])
    return "\n" + "\n\n".join([*(_aligned(rows) for rows in (worst, sums) if rows[1:]), "\n".join(notes)]).rstrip()


def _pair(spent, factor=1, places=2):
    return " / ".join(f"{factor * value:.{places}f}" for value in spent)


def _aligned(rows):
    first, *rest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]).rstrip() for row in rows)
