"""`--report`: one page, with no scripts and nothing to fetch, of what a run's statements, stages and tasks did."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from sqlrdd.engine.profile import STAGE_HEADINGS, Profile, StageProfile, duration_text, profiled, size_text
from sqlrdd.errors import PySparkException
from sqlrdd.errors.secrets import sql_without_secrets

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_COLOURS = ("#3b7dd8", "#2a9d8f", "#8e6bd1", "#d99a1e", "#4aa3c7", "#6a9a3a", "#c9699e")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LONGEST_TEXT = 20_000
_LONGEST_TITLE = 160
_WIDTH, _MARGIN, _LANE = 1060, 90, 24
_BOX_WIDTH, _BOX_HEIGHT, _GAP = 150, 46, 30
_SKEWED, _NOTICEABLE_SECONDS = 2.0, 0.1


class Html(str):
    """Markup. Any other string is escaped on its way into a page."""


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    listed = "".join(f' {key.strip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items())
    inner = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{name}{listed}>{inner}</{name}>")


@dataclass
class _Ran:
    number: int
    text: str
    place: str
    profile: Profile
    error: str | None = None

    @property
    def stages(self) -> list[StageProfile]:
        return list(self.profile.stages.values())


class Report:
    def __init__(self, session: Session, title: str) -> None:
        self._session, self._title, self._started = session, title, time.strftime("%Y-%m-%d %H:%M:%S %Z")
        self._ran: list[_Ran] = []

    @contextmanager
    def statement(self, text: str, place: str) -> Iterator[None]:
        with profiled(self._session) as profile:
            self._ran.append(ran := _Ran(len(self._ran) + 1, _shown(text), place, profile))
            try:
                yield
            except BaseException as error:
                ran.error = _shown(error.getMessage()) if isinstance(error, PySparkException) else "Cancelled."
                raise

    def html(self) -> str:
        context, stages = self._session.context, [stage for ran in self._ran for stage in ran.stages]
        totals = {
            "Time": duration_text(sum(ran.profile.seconds for ran in self._ran)),
            "Statements": len(self._ran),
            "Failed": sum(bool(ran.error) for ran in self._ran),
            "Stages": len(stages),
            "Tasks": sum(len(stage.durations) for stage in stages),
            "Retries": sum(stage.retries for stage in stages),
            "Shuffled": size_text(sum(stage.metrics.shuffleBytesWritten for stage in stages)),
            "Spilled": size_text(sum(stage.metrics.diskBytesSpilled for stage in stages)),
        }
        slowest = sorted(self._ran, key=lambda ran: -ran.profile.seconds)[:3]
        head = [
            Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
            Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
            tag("title", f"{self._title} · sqlrdd"),
            tag("style", Html(files("sqlrdd.cli").joinpath("report.css").read_text("utf-8"))),
        ]
        body = [
            tag("h1", self._title),
            tag("p", f"{self._started} · {context.master} · {context.applicationId}", class_="quiet"),
            tag("dl", *(tag("div", tag("dt", name), tag("dd", str(value))) for name, value in totals.items())),
            *([tag("h2", "Tasks by executor"), _timeline(self._ran)] if stages else []),
            tag("h2", "Statements"),
            *(_section(ran, slowest) for ran in self._ran),
        ]
        return f"<!DOCTYPE html>\n{tag('html', tag('head', *head), tag('body', *body), lang='en')}\n"


def _shown(text: str) -> str:
    """A report gets passed around, so it leaves out what looks like a secret."""
    return sql_without_secrets(text)[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)


def _colour(stage: StageProfile) -> str:
    return _COLOURS[stage.id % len(_COLOURS)]


def _is_skewed(stage: StageProfile) -> bool:
    return stage.skew >= _SKEWED and max(stage.durations) >= _NOTICEABLE_SECONDS


def _section(ran: _Ran, slowest: Sequence[_Ran]) -> Html:
    stages, share = ran.stages, ran.profile.seconds / (slowest[0].profile.seconds or 1)
    marks = {"failed": ran.error, "retries": any(s.retries for s in stages), "skew": any(map(_is_skewed, stages))}
    summary = tag(
        "summary",
        tag("b", str(ran.number)),
        tag("code", " ".join(ran.text.split())[:_LONGEST_TITLE]),
        *(tag("mark", name) for name in marks if marks[name]),
        tag("span", ran.place, class_="quiet"),
        tag("meter", value=f"{share:.3f}"),
        tag("span", duration_text(ran.profile.seconds), class_="time"),
    )
    parts = [tag("pre", ran.text), *([tag("pre", ran.error, class_="error")] if ran.error else [])]
    if stages:
        parts += tag("h3", "Stages"), _graph(stages), _timeline([ran]), _stage_table(stages)
    for plan in ran.profile.plans:
        rows = (tag("tr", tag("td", _shown(text), title=_shown(text)), tag("td", facts)) for text, facts in plan)
        parts += tag("h3", "Plan"), tag("table", *rows, class_="plan")
    is_open = ran.error or (stages and any(ran is each for each in slowest))
    return tag("details", summary, *parts, id=f"s{ran.number}", **({"open": ""} if is_open else {}))


def _stage_table(stages: Sequence[StageProfile]) -> Html:
    def row(cell: str, texts: Iterable[str], **attributes: object) -> Html:
        return tag("tr", *(tag(cell, text) for text in texts), **attributes)

    rows = (row("td", s.cells(), class_="notable" if s.retries or _is_skewed(s) else "") for s in stages)
    return tag("table", row("th", STAGE_HEADINGS), *rows)


def _graph(stages: Sequence[StageProfile]) -> Html:
    """Each stage stands to the right of those that it reads."""
    depths: dict[int, int] = {}
    filled: Counter[int] = Counter()
    corners: dict[int, tuple[int, int]] = {}
    edges, boxes = [], []
    for stage in stages:
        parents = [parent for parent in stage.parents if parent in depths]
        depth = depths[stage.id] = max((depths[parent] + 1 for parent in parents), default=0)
        x, y = corners[stage.id] = 1 + depth * (_BOX_WIDTH + _GAP), 1 + filled[depth] * (_BOX_HEIGHT + _GAP // 3)
        filled[depth] += 1
        for left, top in (corners[parent] for parent in parents):
            start, start_y, end_y = left + _BOX_WIDTH, top + _BOX_HEIGHT // 2, y + _BOX_HEIGHT // 2
            curve = f"M{start} {start_y}C{start + _GAP // 2} {start_y} {x - _GAP // 2} {end_y} {x} {end_y}"
            edges.append(tag("path", d=f"{curve}m-6 -4l6 4l-6 4"))
        tasks = len(stage.durations)
        boxes += [
            tag("rect", x=x, y=y, width=_BOX_WIDTH, height=_BOX_HEIGHT, rx=6, stroke=_colour(stage), class_="box"),
            tag("text", f"{stage.id} · {stage.purpose}", x=x + 10, y=y + 19, class_="name"),
            tag("text", f"{tasks} task{'s' * (tasks != 1)}, {duration_text(stage.elapsed)}", x=x + 10, y=y + 36),
        ]
    width, height = (max(values) for values in zip(*corners.values(), strict=True))
    return tag("figure", tag("svg", *edges, *boxes, width=width + _BOX_WIDTH + 1, height=height + _BOX_HEIGHT + 1))


def _timeline(statements: Sequence[_Ran]) -> Html:
    """A lane for each executor. The statements are laid end to end, so a pause at the prompt takes no room."""
    total = sum(ran.profile.seconds for ran in statements) or 1.0
    scale = (_WIDTH - _MARGIN) / total
    executors = {_lane_of(task.executorId) for ran in statements for stage in ran.stages for task in stage.attempts}
    ordered = ["statement"] * (len(statements) > 1) + sorted(executors, key=lambda name: (len(name), name))
    lanes = {name: index * _LANE for index, name in enumerate(ordered)}
    bottom = len(lanes) * _LANE
    shapes = [tag("text", name, x=0, y=y + 15) for name, y in lanes.items()]
    for step in range(5):
        x, anchor = _MARGIN + (_WIDTH - _MARGIN) * step // 4, "end" if step == 4 else "middle"
        shapes.append(tag("path", d=f"M{x} 0V{bottom}", class_="grid"))
        shapes.append(tag("text", duration_text(total * step / 4), x=x, y=bottom + 14, text_anchor=anchor))

    def bar(lane: str, start: float, seconds: float, label: object, hint: str, **look: object) -> Html:
        x, y, width = round(_MARGIN + start * scale, 1), lanes[lane], round(max(seconds * scale, 1.5), 1)
        box = tag("rect", tag("title", hint), x=x, y=y + 1, width=width, height=_LANE - 4, rx=2, **look)
        fits = width > 8 * len(str(label)) + 8
        return tag("g", box, tag("text", str(label), x=x + 4, y=y + 15, class_="label") if fits else "")

    offset = 0.0
    for ran in statements:
        if "statement" in lanes:
            whole = bar("statement", offset, ran.profile.seconds, ran.number, ran.text[:_LONGEST_TITLE], fill="#7d8794")
            shapes.append(tag("a", whole, href=f"#s{ran.number}"))
        for stage in ran.stages:
            for task in stage.attempts:
                hint = f"Stage {stage.id}, task {task.partitionId}, attempt {task.attemptNumber + 1}: {task.status}"
                hint += f" in {duration_text(task.seconds)}"
                start, fill = offset + task.launchTime - ran.profile.began, _colour(stage)
                label = f"{stage.id}.{task.partitionId}"
                look = {"fill": fill} if task.status == "SUCCESS" else {"class_": "failed"}
                shapes.append(bar(_lane_of(task.executorId), start, task.seconds, label, hint, **look))
        offset += ran.profile.seconds
    return tag("svg", *shapes, viewBox=f"0 0 {_WIDTH} {bottom + 20}", class_="timeline")


def _lane_of(executor: str) -> str:
    return "driver" if executor.startswith("driver") else f"executor {executor}"
