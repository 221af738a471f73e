-- Casts between text, numbers and times.
-- cast_text_to_integer
SELECT sum(CAST(id_text AS BIGINT)) FROM events;
-- cast_text_to_double
SELECT sum(CAST(amount_text AS DOUBLE)) FROM events;
-- cast_text_to_decimal
SELECT sum(CAST(amount_text AS DECIMAL(15, 2))) FROM events;
-- cast_text_to_date
SELECT max(CAST(substring(seen_text, 1, 10) AS DATE)) FROM events;
-- cast_text_to_timestamp
SELECT max(CAST(seen_text AS TIMESTAMP_NTZ)) FROM events;
-- in DuckDB
SELECT max(CAST(seen_text AS TIMESTAMP)) FROM events;
-- cast_try
SELECT count(TRY_CAST(email AS INT)), count(TRY_CAST(id_text AS INT)) FROM events;
-- cast_integer_to_text
SELECT max(CAST(l_orderkey * ${31|37|41} + l_partkey AS STRING)) FROM lineitem;
-- cast_double_to_text
SELECT max(CAST(amount AS STRING)) FROM events;
-- cast_decimal_to_text
SELECT max(CAST(o_totalprice AS STRING)) FROM orders;
-- cast_date_to_text
SELECT max(CAST(l_shipdate AS STRING)) FROM lineitem;
-- cast_timestamp_to_text
SELECT max(CAST(seen AS STRING)) FROM events;
-- cast_numbers
SELECT sum(CAST(l_extendedprice AS DOUBLE)), sum(CAST(l_partkey AS INT)), sum(CAST(l_suppkey AS DECIMAL(12, 2)))
  FROM lineitem;
-- cast_double_to_decimal
SELECT sum(CAST(amount AS DECIMAL(18, 4))) FROM events;
