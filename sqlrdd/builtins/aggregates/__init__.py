"""Aggregate functions. Each is an ordinary expression over the few reductions that the engine computes."""

from sqlrdd.builtins.aggregates import choices, lists, mode, moments, percentiles, totals  # noqa: F401 (they fill the registry)
