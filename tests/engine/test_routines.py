"""What outlives a statement or a session."""


def test_a_stored_function_keeps_its_settings(new_session):
    new_session({"spark.sql.ansi.enabled": "false"}).sql("CREATE FUNCTION ratio(a INT, b INT) RETURN a / b")
    assert tuple(new_session().sql("SELECT ratio(1, 2), ratio(1, 0)").collect()[0]) == (0.5, None)


def test_views_share_the_clock_of_the_query(new_session):
    spark = new_session({})
    spark.sql("CREATE TEMPORARY VIEW written AS SELECT now() AS a")
    spark.sql("SELECT now() AS b").createOrReplaceTempView("framed")
    assert spark.sql("SELECT a = now() AND b = now() FROM written, framed").collect()[0][0] is True
