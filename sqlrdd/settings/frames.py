"""The settings of DataFrames."""

from __future__ import annotations

from sqlrdd.settings.setting import Setting, flag, positive

FAIL_AMBIGUOUS_SELF_JOIN = Setting(
    "spark.sql.analyzer.failAmbiguousSelfJoin",
    "true",
    flag,
    "Whether df['a'] is an error where both sides of a join have it. If not, it is the left side's.",
)
RETAIN_GROUP_COLUMNS = Setting("spark.sql.retainGroupColumns", "true", flag, "Whether agg() also gives the keys.")
MOST_PIVOT_VALUES = Setting("spark.sql.pivotMaxValues", "10000", positive, "The most values that pivot() will find.")
MOST_TRANSPOSED_ROWS = Setting("spark.sql.transposeMaxValues", "500", positive, "The most rows that transpose() takes.")
EAGER_DISPLAY = Setting(
    "spark.sql.repl.eagerEval.enabled", "false", flag, "Whether a prompt or a notebook shows a DataFrame's first rows."
)
EAGER_ROWS = Setting("spark.sql.repl.eagerEval.maxNumRows", "20", positive, "How many rows a notebook shows.")
EAGER_WIDTH = Setting(
    "spark.sql.repl.eagerEval.truncate", "20", int, "The widest value that a notebook shows; 0 for any."
)
