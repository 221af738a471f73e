"""The methods of DataFrame that show it."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.printing import as_in_show, texts_of
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.settings.frames import EAGER_DISPLAY, EAGER_ROWS, EAGER_WIDTH
from sqlrdd.sql.arguments import checked_number, checked_text
from sqlrdd.sql.arranging import Arranging
from sqlrdd.sql.show import as_html, shown
from sqlrdd.warehouse.snapshots import consistent_reads

_SHOWS_LOGICAL_PLANS = {"simple": False, "formatted": False, "extended": True, "cost": True}


class Display(Arranging):
    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first `n` rows. `truncate` is the widest that a value may be; True is 20."""
        n = max(0, checked_number("n", n))
        if not isinstance(truncate, int):
            raise errors.wrong_type("truncate", truncate, "a bool or an int")
        if not isinstance(vertical, bool):
            raise errors.wrong_type("vertical", vertical, "a bool")
        print(shown(self.columns, self._texts(n + 1), n, 20 if truncate is True else truncate, vertical))

    def _texts(self, count: int) -> list[Sequence[str]]:
        with own_errors():
            plan = self.limit(count)._plan
            return list(texts_of(self._engine.to_arrow(plan), plan.output, as_in_show, self._engine.conf))

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level or 0))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        if extended is not None and mode is not None:
            raise frames.cannot_set_together("extended", "mode")
        mode = extended if isinstance(extended, str) else mode or ("extended" if extended else "simple")
        if (logical := _SHOWS_LOGICAL_PLANS.get(checked_text("mode", mode).lower())) is None:
            raise errors.not_implemented(f"The explain mode {mode}")
        with own_errors(), consistent_reads():
            text = self._engine.query(self._plan).explain(logical)
        print(text)

    def __repr__(self) -> str:
        conf = self._engine.conf
        if self._waiting:
            return "DataFrame[a subquery]"
        if EAGER_DISPLAY.read(conf):
            return shown(self.columns, self._texts((n := EAGER_ROWS.read(conf)) + 1), n, EAGER_WIDTH.read(conf), False)
        return f"DataFrame[{', '.join(f'{name}: {type}' for name, type in self.dtypes)}]"

    def _repr_html_(self) -> str | None:
        """A notebook shows the first rows, unless the setting is expressly false."""
        conf = self._engine.conf
        if self._waiting or (EAGER_DISPLAY.key in conf and not EAGER_DISPLAY.read(conf)):
            return None
        return as_html(self.columns, self._texts((n := EAGER_ROWS.read(conf)) + 1), n, EAGER_WIDTH.read(conf))
