import pytest
from engine.random_queries import SETTINGS, answer, query_of, table_statements


@pytest.mark.parametrize("seeds", [range(start, start + 30) for start in (0, 30, 60)], ids=str)
def test_the_plan_never_changes_the_answer(seeds, new_session):
    default, *others = map(new_session, SETTINGS.values())
    for statement in table_statements():
        default.sql(statement)
    for sql in map(query_of, seeds):
        expected = answer(default, sql)
        assert [answer(other, sql) for other in others] == [expected] * len(others), sql
