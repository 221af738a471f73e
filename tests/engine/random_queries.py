"""Seeded random queries over small tables full of NULLs and extreme values.

    python tests/engine/random_queries.py spark 5000 answers.json     (needs pyspark)
    python tests/engine/random_queries.py sqlrdd 5000 answers.json

The first records Spark's answers. The second compares ours with them, under each of SETTINGS.

Every query has one right answer whatever the plan: nothing in it can fail, no order is left open where it would show,
and no sum of floats can be rounded.
"""

import decimal
import json
import os
import random
import sys
import tempfile
from typing import NamedTuple

SETTINGS = {
    "default": {},
    "unoptimized": {"sqlrdd.optimizer.enabled": "false", "sqlrdd.fusion.minRows": "0"},
    "2 partitions": {"sqlrdd.driver.maxRows": "0", "spark.sql.autoBroadcastJoinThreshold": "-1"},
    "1 partition": {"sqlrdd.driver.maxRows": "0", "spark.sql.shuffle.partitions": "1"},
}
SQL_TYPES = {"int": "BIGINT", "decimal": "DECIMAL(18, 2)", "double": "DOUBLE", "string": "STRING", "date": "DATE"}
SQL_TYPES["bool"] = "BOOLEAN"
VALUES = {
    "int": ["0", "1", "1", "2", "3", "-1", "7", "127", "-2147483648", "2147483647", "9223372036854775807"],
    "decimal": ["0.00", "1.00", "1.50", "-2.25", "3.00", "0.01", "9999999999999999.99"],
    "double": ["0D", "1D", "1.5D", "-2D", "1e300D", *[f"double('{x}')" for x in ("NaN", "Infinity", "-Infinity")]],
    "string": ["''", "'a'", "'a'", "'A'", "'ab'", "'b'", "' a '", "'é%'", "'12'", "'a longer string than most'"],
    "date": [f"DATE '{day}'" for day in ("1970-01-01", "2024-02-29", "2024-03-01", "1900-12-31", "2023-12-31")],
    "bool": ["true", "false"],
}
# What gives each type. A `{type}` is an operand.
FORMS = {
    "int": """try_add({int}, {int}) | try_subtract({int}, {int}) | try_multiply({int}, {int}) | try_mod({int}, {int})
        | ({int} % 3) | pmod({int}, 5) | ({int} & {int}) | length({string}) | year({date}) | datediff({date}, {date})
        | try_cast({string} AS INT) | CAST({decimal} AS BIGINT) | try_cast({double} AS SMALLINT) | CAST({bool} AS INT)
        | instr({string}, 'a') | hash({int}, {string}) | size(array_distinct(array({int}, {int})))""",
    "decimal": """try_cast({decimal} + {decimal} AS DECIMAL(18, 2)) | try_cast({decimal} * {decimal} AS DECIMAL(18, 2))
        | try_cast(try_divide({decimal}, {int}) AS DECIMAL(18, 2)) | try_cast({int} AS DECIMAL(18, 2))
        | abs({decimal}) | try_cast(round({decimal}, 1) AS DECIMAL(18, 2))""",
    "double": "({double} + {double}) | abs({double} * {double}) | CAST({int} AS DOUBLE) | nanvl({double}, {double})",
    "string": """concat({string}, {string}) | substring({string}, 2, 3) | upper({string}) | trim({string})
        | CAST({int} AS STRING) | CAST({date} AS STRING) | replace({string}, 'a', 'xy') | lpad({string}, 3, '*')""",
    "date": "date_add({date}, 45) | ({date} - INTERVAL 1 YEAR) | trunc({date}, 'month') | last_day({date})",
    "bool": """({bool} AND {bool}) | ({bool} OR {bool}) | (NOT {bool}) | ({string} LIKE '%a%') | ({string} LIKE '_')
        | ({int} < {decimal}) | ({int} BETWEEN {int} AND {int}) | ({int} IN (1, 2, 7)) | ({int} NOT IN (3, NULL))""",
}
ANY_TYPE = (
    "coalesce({t}, {t}) | nullif({t}, {t}) | greatest({t}, {t}) | if({bool}, {t}, {t}) | CASE WHEN {bool} THEN {t} END"
)
COMPARISONS = "({t} = {t}) | ({t} < {t}) | ({t} >= {t}) | ({t} <> {t}) | ({t} <=> {t}) | ({t} IS NULL)"
AGGREGATES = {
    "int": "count(*) | count({t}) | sum({int} % 1000) | count_if({bool}) | bit_or({int}) | size(collect_set({string}))",
    "decimal": "try_cast(sum({decimal}) AS DECIMAL(18, 2)) | try_cast(avg({decimal} % 1000) AS DECIMAL(18, 2))",
    "double": "avg({int} % 1000) | sum(CAST({int} % 1000 AS DOUBLE))",
    "bool": "bool_and({bool})",
}
TABLES = {f"t{number}": rows for number, rows in enumerate((0, 1, 6, 9, 12, 20))}


class Relation(NamedTuple):
    sql: str
    columns: dict
    """Each name's type."""


def table_statements():
    rng = random.Random(0)
    types = [*VALUES, "int"]
    for name, count in TABLES.items():
        cells = [["NULL" if rng.random() < 0.2 else rng.choice(VALUES[t]) for t in types] for _ in range(count or 1)]
        rows = [", ".join(f"CAST({v} AS {SQL_TYPES[t]})" for v, t in zip(row, types, strict=True)) for row in cells]
        values = f"VALUES ({'), ('.join(rows)}) v({', '.join(f'c{at}' for at in range(len(types)))})"
        yield f"CREATE TABLE {name} USING parquet AS SELECT /*+ REPARTITION(2) */ * FROM {values} LIMIT {count}"


class Generator:
    def __init__(self, seed):
        self.rng, self.names = random.Random(seed), (f"x{number}" for number in range(10**6))

    def chance(self, share):
        return self.rng.random() < share

    def some_type(self):
        return self.rng.choice([*VALUES, "int", "int"])

    def filled(self, forms, type, columns, depth):
        form = self.rng.choice(forms.split("|")).strip().replace("{t}", f"{{{type}}}")
        first, *others = form.split("{")
        operands = (part.partition("}") for part in others)
        return first + "".join(self.expression(type, columns, depth - 1) + rest for type, _, rest in operands)

    def column(self, type, columns):
        choices = [name for name in columns if columns[name] == type]
        return self.rng.choice(choices) if choices else self.constant(type)

    def constant(self, type):
        return f"CAST({'NULL' if self.chance(0.1) else self.rng.choice(VALUES[type])} AS {SQL_TYPES[type]})"

    def expression(self, type, columns, depth=2):
        if type == "bool" and depth > 0 and self.chance(0.55):
            return self.filled(COMPARISONS, self.some_type(), columns, depth)
        if depth <= 0 or self.chance(0.35):
            return self.column(type, columns) if self.chance(0.85) else self.constant(type)
        return self.filled(ANY_TYPE if self.chance(0.3) else FORMS[type], type, columns, depth)

    def aggregate(self, type, columns):
        if type in AGGREGATES and self.chance(0.7):
            return self.filled(AGGREGATES[type], self.some_type(), columns, 2)
        return self.filled("min({t}) | max({t})", type, columns, 2)

    def matching(self, left, right):
        type = self.rng.choice([type for type in left.values() if type in right.values()] or ["int"])
        operator = self.rng.choice(["=", "=", "=", "=", "<=>", "<"])
        term = f"{self.expression(type, left, self.chance(0.2))} {operator} {self.column(type, right)}"
        return f"{term} AND {self.lenient(left | right)}" if self.chance(0.3) else term

    def lenient(self, columns):
        """A random condition is seldom true, and empty results would show little."""
        first, second = self.expression("bool", columns), self.expression("bool", columns, 1)
        return self.rng.choice([first, f"({first} OR {second})", f"({first} IS NOT TRUE)", f"({first} IS NOT FALSE)"])

    def subquery(self, type, outer):
        inner = self.table()
        source = f"FROM {inner.sql} WHERE {self.matching(outer, inner.columns) if self.chance(0.7) else 'true'}"
        if type != "bool":
            return f"(SELECT {self.aggregate(type, inner.columns)} {source})"
        negation, member = "NOT " * self.chance(0.4), self.rng.choice(["int", "string", "date"])
        if self.chance(0.35):
            return f"{negation}EXISTS (SELECT 1 {source})"
        if self.chance(0.5):
            return f"{self.column(member, outer)} <= {self.subquery(member, outer)}"
        tested = self.column(member, outer)
        return f"({tested} {negation}IN (SELECT {self.column(member, inner.columns)} {source}))"

    def window(self, type, columns):
        keys = [self.expression(self.some_type(), columns, 0) for _ in range(self.rng.randrange(3))]
        partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
        order = f"ORDER BY {self.expression(self.some_type(), columns, 1)}{self.direction()}"
        if type == "int" and self.chance(0.4):
            return f"{self.rng.choice(['rank', 'dense_rank'])}() OVER ({partition} {order})"
        edges = ["UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING"]
        start, end = sorted(self.rng.sample(range(len(edges)), 2))
        ranged = f"ORDER BY {self.column('int', columns)} % 9{self.direction()}"
        ranged += f" RANGE BETWEEN {edges[start]} AND {edges[end]}"
        function = self.filled(
            "count({t}) | sum({int} % 1000)" if type == "int" else "min({t}) | max({t})", type, columns, 1
        )
        return f"{function} OVER ({partition} {self.rng.choice(['', order, ranged, ranged])})"

    def direction(self):
        return self.rng.choice(["", "", " DESC", " NULLS LAST", " DESC NULLS FIRST"])

    def selecting(self, items, rest, distinct=False):
        """`items` are (SQL, type)."""
        named = {next(self.names): item for item in items}
        listed = ", ".join(f"CAST({sql} AS {SQL_TYPES[type]}) AS {name}" for name, (sql, type) in named.items())
        return Relation(
            f"SELECT {'DISTINCT ' * distinct}{listed} {rest}", {name: type for name, (_, type) in named.items()}
        )

    def table(self):
        columns = {next(self.names): type for type in (*VALUES, "int")}
        [name] = self.rng.choices(list(TABLES), [1, 1, 6, 12, 16, 16])
        return Relation(f"{name} {next(self.names)}({', '.join(columns)})", columns)

    def source(self, depth):
        if depth <= 0 or self.chance(0.25):
            return self.table()
        if self.chance(0.4):
            query = self.query(depth - 1)
            return Relation(f"({query.sql})", query.columns)
        left, right = self.source(depth - 1), self.source(depth - 2)
        kind = self.rng.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"])
        sql = f"({left.sql} {kind} JOIN {right.sql} ON {self.matching(left.columns, right.columns)})"
        return Relation(sql, left.columns if " " in kind else left.columns | right.columns)

    def select(self, types, depth):
        sql, columns = self.source(depth)
        terms = [self.lenient(columns)] * self.chance(0.4)
        terms += [self.subquery("bool", columns)] if self.chance(0.25) else []
        rest = f"FROM {sql}" + (f" WHERE {self.rng.choice([' AND ', ' AND ', ' OR ']).join(terms)}" if terms else "")
        if self.chance(0.3):
            return self.grouped(types, columns, rest)
        makers = [self.expression] * 8 + [self.window] * 2 + [self.subquery]
        return self.selecting([(self.rng.choice(makers)(t, columns), t) for t in types], rest, self.chance(0.15))

    def grouped(self, types, columns, rest):
        keys = self.rng.sample(list(columns), min(self.rng.randrange(3), len(columns)))
        if keys:
            rest += f" GROUP BY {self.rng.choice(['{}', '{}', '{}', 'ROLLUP({})', 'CUBE({})']).format(', '.join(keys))}"
        if self.chance(0.2):
            rest += f" HAVING count(*) {self.rng.choice('<>')} 2"

        def item(type):
            if self.chance(0.5) and type in map(columns.get, keys):
                return self.expression(type, {key: columns[key] for key in keys}, 1)
            if type == "int" and self.chance(0.3):
                return f"count(DISTINCT {self.expression(self.some_type(), columns, 1)})"
            return self.aggregate(type, columns)

        return self.selecting([(item(type), type) for type in types], rest)

    def query(self, depth=3):
        types = [self.some_type() for _ in range(self.rng.randint(1, 4))]
        sql, columns = self.select(types, depth)
        if self.chance(0.15):
            operator = self.rng.choice(["UNION", "UNION", "INTERSECT", "EXCEPT", "EXCEPT"]) + " ALL" * self.chance(0.5)
            sql = f"{sql} {operator} {self.select(types, depth - 1).sql}"
        if self.chance(0.15):
            sql += f" ORDER BY {', '.join(name + self.direction() for name in columns)} LIMIT {self.rng.randrange(20)}"
        return Relation(sql, columns)


def query_of(seed):
    return Generator(seed).query().sql


def answer(spark, sql):
    def spelled(value):
        if isinstance(value, float):
            return repr(value + 0.0)
        return str(value.normalize() + 0 if isinstance(value, decimal.Decimal) else value)

    return sorted([spelled(value) for value in row] for row in spark.sql(sql).collect())


def outcome(spark, sql):
    try:
        return answer(spark, sql)
    except Exception as error:
        return str(error)[:200]


def main(engine, count, path):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    module = __import__("pyspark.sql" if engine == "spark" else "sqlrdd.sql", fromlist=["SparkSession"])
    with tempfile.TemporaryDirectory() as warehouse:
        conf = {"spark.sql.warehouse.dir": warehouse, "spark.ui.enabled": "false", "spark.log.level": "OFF"}
        if engine == "spark":  # These only save time.
            conf |= {"spark.sql.shuffle.partitions": "1", "spark.sql.adaptive.enabled": "false"}
            conf |= {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
            conf |= {"spark.sql.artifact.isolation.enabled": "false", "spark.ui.showConsoleProgress": "false"}
        spark = (
            module.SparkSession.builder.master("local[1]" if engine == "spark" else "local[2]")
            .config(map=conf)
            .getOrCreate()
        )
        for statement in table_statements():
            spark.sql(statement)
        return (record if engine == "spark" else compare)(spark, int(count), path)


def record(spark, count, path):
    with open(path, "w", buffering=1) as file:
        for seed in range(count):
            print(json.dumps(outcome(spark, query_of(seed))), file=file)


def compare(spark, count, path):
    sessions = {name: spark.newSession() for name in SETTINGS}
    for name, session in sessions.items():
        for setting in SETTINGS[name].items():
            session.conf.set(*setting)
    agreed = differed = refused = 0
    with open(path) as file:
        for seed, expected in zip(range(count), map(json.loads, file), strict=False):
            sql = query_of(seed)
            if isinstance(expected, str):
                refused += 1
            elif wrong := {name: got for name, each in sessions.items() if (got := outcome(each, sql)) != expected}:
                differed += 1
                print(
                    f"{seed}: {list(wrong)}\n{sql}\nSpark: {expected[:8]}\nours: {next(iter(wrong.values()))[:200]}\n"
                )
            else:
                agreed += 1
    print(f"{agreed} agree, {differed} differ, and Spark has no answer to {refused}")
    return int(differed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
