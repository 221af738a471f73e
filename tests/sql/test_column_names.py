"""The names of columns that have no alias. Each was recorded from Spark."""

NAMES = {
    "t.a": "a",
    "CAST(a AS STRING)": "a",
    "CAST(a + 1 AS VARCHAR(3))": "CAST((a + 1) AS STRING)",
    "a != 1": "(NOT (a = 1))",
    "a IS DISTINCT FROM b": "(NOT (a <=> b))",
    "a NOT BETWEEN 1 AND 2": "(NOT between(a, 1, 2))",
    "c NOT LIKE 'a'": "(NOT c LIKE a)",
    "a IN (SELECT x FROM VALUES (1) u(x) WHERE x = b)": "(a IN (listquery(b)))",
    "(a, b + 1)": "named_struct(a, a, col2, (b + 1))",
    "struct(a, b AS z)": "struct(a, b AS z)",
    "named_struct('p', 1).p": "named_struct(p, 1).p",
    "array(1)[0]": "array(1)[0]",
    "transform(array(1), x -> x + a)": (
        "transform(array(1), lambdafunction((namedlambdavariable() + a), namedlambdavariable()))"
    ),
    "DATE '2020-1-1'": "DATE '2020-01-01'",
    "INTERVAL 1 DAY": "INTERVAL '1' DAY",
    "current_date": "current_date()",
    "position('a' IN c)": "locate(a, c, 1)",
    "trim(BOTH 'a' FROM c)": "TRIM(BOTH a FROM c)",
    "sum(a) FILTER (WHERE b > 5) OVER ()": (
        "sum(a) FILTER (WHERE (b > 5)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
    ),
    "lag(a) OVER (ORDER BY b)": (
        "lag(a, 1, NULL) OVER (ORDER BY b ASC NULLS FIRST ROWS BETWEEN -1 FOLLOWING AND -1 FOLLOWING)"
    ),
    "cume_dist() OVER (PARTITION BY c ORDER BY b DESC)": (
        "cume_dist() OVER (PARTITION BY c ORDER BY b DESC NULLS LAST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)"
    ),
}


def test_names(new_session):
    frame = new_session({}).sql(f"SELECT {', '.join(NAMES)} FROM VALUES (1, 2, 'a') t(a, b, c)")
    assert dict(zip(NAMES, frame.columns, strict=True)) == NAMES
