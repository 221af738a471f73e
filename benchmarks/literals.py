"""Gives each run of a query other literals, so that nothing remembered for its exact text can help."""

import datetime
import re

_CHOICE = re.compile(r"\$\{(.*?)\}")
_DATE = re.compile(r"'(\d{4})-(\d\d?)-(\d\d?)'")
_BOUND = re.compile(r"((?:[<>=]|\bbetween|\band|\blimit)\s*)([1-9]\d+)(?![\d.])", re.IGNORECASE)


def varied(sql, run):
    """Run 0 is the query as written, with the first of each `${this|that}`.

    Later runs take the next choices in turn. They also move dates, and whole numbers from 10 up that are compared
    or are a LIMIT, by 1, -1, 2, -2 and so on, which keeps the work about the same.
    """
    step = (run + 1) // 2 * (1 if run % 2 else -1)

    def chosen(found):
        choices = found[1].split("|")
        return choices[run % len(choices)]

    def moved(found):
        return f"'{datetime.date(*map(int, found.groups())) + datetime.timedelta(step)}'"

    if run:
        sql = _BOUND.sub(lambda found: f"{found[1]}{int(found[2]) + step}", _DATE.sub(moved, sql))
    return _CHOICE.sub(chosen, sql)
