-- One query for each kind of work, on the TPC-H tables. Each gives few rows, and both Spark and DuckDB can read it.
-- window_rank
SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY l_suppkey ORDER BY l_extendedprice DESC) AS r FROM lineitem);
-- window_top_per_group
SELECT count(*), sum(o_totalprice) FROM (
  SELECT o_totalprice, row_number() OVER (PARTITION BY o_clerk ORDER BY o_totalprice DESC) AS n FROM orders) WHERE n <= 3;
-- window_running_sum
SELECT max(s) FROM (
  SELECT sum(o_totalprice) OVER (PARTITION BY o_custkey ORDER BY o_orderdate, o_orderkey) AS s FROM orders);
-- window_whole_table
SELECT max(s), max(d) FROM (
  SELECT avg(o_totalprice) OVER (ORDER BY o_orderkey ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) AS s,
         o_totalprice - lag(o_totalprice) OVER (ORDER BY o_orderkey) AS d FROM orders);
-- window_share
SELECT max(l_quantity / total) FROM (
  SELECT l_quantity, sum(l_quantity) OVER (PARTITION BY l_shipmode, l_shipdate) AS total FROM lineitem);
-- group_many
SELECT count(*), max(s) FROM (SELECT sum(l_quantity) AS s FROM lineitem GROUP BY l_partkey, l_suppkey);
-- group_dense
SELECT count(*), max(s) FROM (SELECT sum(l_extendedprice) AS s FROM lineitem GROUP BY l_partkey);
-- group_strings
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM lineitem GROUP BY l_comment);
-- group_string_extremes
SELECT count(*), min(a) FROM (SELECT max(o_comment) AS a FROM orders GROUP BY o_custkey);
-- group_cube
SELECT count(*), max(s) FROM (
  SELECT sum(l_tax) AS s FROM lineitem GROUP BY CUBE (l_shipmode, l_returnflag, l_linenumber));
-- distinct_count
SELECT count(DISTINCT l_partkey) FROM lineitem;
-- distinct_several
SELECT l_returnflag, count(DISTINCT l_orderkey), count(DISTINCT l_suppkey), sum(l_tax) FROM lineitem GROUP BY 1;
-- distinct_rows
SELECT count(*) FROM (SELECT DISTINCT l_shipdate, l_shipmode, l_quantity FROM lineitem);
-- sort_numbers
SELECT l_orderkey FROM lineitem ORDER BY l_extendedprice, l_orderkey LIMIT 3 OFFSET 5000000;
-- sort_strings
SELECT o_orderkey FROM orders ORDER BY o_comment, o_orderkey LIMIT 3 OFFSET 1400000;
-- top_numbers
SELECT * FROM lineitem ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 10;
-- top_strings
SELECT l_comment FROM lineitem ORDER BY l_comment LIMIT 10;
-- point_key
SELECT * FROM lineitem WHERE l_orderkey = 3000001;
-- point_text
SELECT c_custkey FROM customer WHERE c_name = 'Customer#${000077777|000077778|000077779}';
-- text_functions
SELECT sum(length(upper(replace(l_comment, '${the|ing|lar}', 'a')))), max(substring(l_comment, 4, 5)) FROM lineitem;
-- text_search
SELECT count(*) FROM lineitem WHERE l_comment LIKE '%${slow|bold|even}%pack%' OR instr(l_comment, 'idea') > 5;
-- text_regex
SELECT count(DISTINCT regexp_extract(o_comment, '([a-z]+)ly ', 1)) FROM orders;
-- dates
SELECT year(l_shipdate), month(l_receiptdate), count(*) FROM lineitem GROUP BY 1, 2;
-- percentiles
SELECT l_shipmode, median(CAST(l_extendedprice AS DOUBLE)) FROM lineitem GROUP BY 1;
-- statistics
SELECT l_linenumber, stddev(l_extendedprice), corr(l_quantity, l_extendedprice) FROM lineitem GROUP BY 1;
-- join_large
SELECT count(*), sum(ps_availqty) FROM lineitem JOIN partsupp ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey;
-- join_strings
SELECT count(*) FROM orders JOIN partsupp ON substring(o_comment, 1, 40) = substring(ps_comment, 1, 40);
-- set_difference
SELECT count(*) FROM (SELECT o_custkey, o_orderdate FROM orders EXCEPT SELECT l_partkey, l_shipdate FROM lineitem);
-- set_intersection
SELECT count(*) FROM (SELECT o_custkey FROM orders INTERSECT SELECT l_partkey FROM lineitem);
-- set_union
SELECT count(*) FROM (SELECT o_custkey, o_orderdate FROM orders UNION SELECT ps_partkey, DATE '1995-01-01'
  FROM partsupp);
-- set_difference_all
SELECT count(*) FROM (SELECT o_custkey FROM orders EXCEPT ALL SELECT ps_partkey FROM partsupp);
-- set_union_all
SELECT sum(k) FROM (SELECT o_custkey AS k FROM orders UNION ALL SELECT l_partkey FROM lineitem);
-- join_full
SELECT count(c_custkey), count(o_orderkey) FROM customer FULL JOIN orders ON c_custkey = o_custkey AND c_acctbal > 10;
-- join_anti
SELECT count(*) FROM orders WHERE o_orderkey NOT IN (SELECT l_orderkey FROM lineitem WHERE l_quantity > 45);
-- join_range
SELECT n_name,
  count(*) FROM orders JOIN nation ON o_totalprice BETWEEN n_nationkey * 9000 AND n_nationkey * 9500 GROUP BY 1;
-- subquery_correlated
SELECT count(*) FROM orders o WHERE o_totalprice > (SELECT avg(o_totalprice) * 1.5
  FROM orders WHERE o_custkey = o.o_custkey);
-- group_rollup
SELECT count(*), max(s) FROM (SELECT sum(o_totalprice) AS s FROM orders GROUP BY ROLLUP (o_clerk, o_orderpriority));
-- pivot
SELECT * FROM (SELECT l_shipmode, l_returnflag, l_tax
  FROM lineitem) PIVOT (sum(l_tax) FOR l_returnflag IN ('A', 'N', 'R'));
