-- Aggregate and window functions.
-- aggregate_basic
SELECT l_shipmode, count(*), sum(l_partkey), avg(l_suppkey), min(l_shipdate), max(l_tax) FROM lineitem GROUP BY 1;
-- aggregate_filtered
SELECT count_if(l_quantity > 25), sum(l_tax) FILTER (WHERE l_returnflag = '${R|A|N}') FROM lineitem;
-- aggregate_logic
SELECT l_linenumber, bool_and(l_tax < 0.08), bool_or(l_quantity > 49), bit_xor(l_partkey) FROM lineitem GROUP BY 1;
-- aggregate_max_by
SELECT sum(k) FROM (SELECT max_by(o_totalprice, o_orderkey) AS k FROM orders GROUP BY o_custkey);
-- aggregate_any_value
SELECT sum(k) FROM (SELECT any_value(l_partkey) AS k FROM lineitem GROUP BY l_partkey);
-- aggregate_variance
SELECT sum(v) FROM (SELECT var_samp(l_extendedprice) AS v FROM lineitem GROUP BY l_suppkey);
-- aggregate_regression
SELECT covar_pop(l_quantity, l_extendedprice), regr_slope(l_extendedprice, l_quantity) FROM lineitem;
-- aggregate_kurtosis
SELECT l_shipmode, kurtosis(l_extendedprice) FROM lineitem GROUP BY 1;
-- in DuckDB
SELECT l_shipmode, kurtosis_pop(l_extendedprice) FROM lineitem GROUP BY 1;
-- aggregate_median
SELECT median(l_partkey) FROM lineitem;
-- aggregate_percentiles
SELECT l_returnflag, percentile(l_partkey, array(0.5, ${0.9|0.95|0.99}))[1] FROM lineitem GROUP BY 1;
-- in DuckDB
SELECT l_returnflag, quantile_cont(l_partkey, [0.5, ${0.9|0.95|0.99}])[2] FROM lineitem GROUP BY 1;
-- aggregate_small_medians
SELECT sum(m) FROM (SELECT median(amount) AS m FROM events GROUP BY customer);
-- aggregate_approx_percentile
SELECT approx_percentile(l_extendedprice, 0.5) BETWEEN 20000 AND 50000 FROM lineitem;
-- in DuckDB
SELECT approx_quantile(l_extendedprice, 0.5) BETWEEN 20000 AND 50000 FROM lineitem;
-- aggregate_approx_distinct
SELECT approx_count_distinct(l_orderkey) BETWEEN count(*) / 8 AND count(*) / 2 FROM lineitem;
-- aggregate_mode
SELECT l_shipmode, mode(l_linenumber) FROM lineitem GROUP BY 1;
-- aggregate_list
SELECT sum(array_max(a)) FROM (SELECT collect_list(o_orderkey) AS a FROM orders GROUP BY o_custkey);
-- in DuckDB
SELECT sum(list_max(a)) FROM (SELECT list(o_orderkey) AS a FROM orders GROUP BY o_custkey);
-- aggregate_set
SELECT sum(size(a)) FROM (SELECT collect_set(o_orderpriority) AS a FROM orders GROUP BY o_custkey);
-- in DuckDB
SELECT sum(len(a)) FROM (SELECT list(DISTINCT o_orderpriority) AS a FROM orders GROUP BY o_custkey);
-- aggregate_listagg
SELECT sum(length(a)) FROM (SELECT string_agg(o_clerk, ',') AS a FROM orders GROUP BY o_custkey);
-- window_dense_rank
SELECT sum(r) FROM (SELECT dense_rank() OVER (PARTITION BY o_clerk ORDER BY o_orderdate) AS r FROM orders);
-- window_ntile
SELECT sum(r * o_custkey) FROM (SELECT *, ntile(${10|20|30}) OVER (ORDER BY o_totalprice, o_orderkey) AS r FROM orders);
-- window_percent_rank
SELECT sum(r) FROM (SELECT percent_rank() OVER (PARTITION BY o_orderdate ORDER BY o_totalprice) AS r FROM orders);
-- window_lead_text
SELECT max(c) FROM (SELECT lead(o_comment) OVER (PARTITION BY o_custkey ORDER BY o_orderkey) AS c FROM orders);
-- window_fill_forward
SELECT sum(c) FROM (SELECT last_value(coupon) IGNORE NULLS OVER (PARTITION BY customer ORDER BY id) AS c FROM events);
-- in DuckDB
SELECT sum(c) FROM (SELECT last_value(coupon IGNORE NULLS) OVER (PARTITION BY customer ORDER BY id) AS c FROM events);
-- window_moving_max
SELECT sum(m) FROM (SELECT max(amount) OVER (ORDER BY id ROWS ${100|101|102} PRECEDING) AS m FROM events);
-- window_range

 SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY o_clerk ORDER BY o_custkey RANGE ${500|501|502} PRECEDING) AS n FROM orders);
