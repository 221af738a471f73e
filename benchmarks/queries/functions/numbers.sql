-- Arithmetic, decimals, mathematics, hashes and choices.
-- math_integers
SELECT sum(l_partkey * ${3|5|7} + l_suppkey % 7 - abs(l_linenumber - 4)) FROM lineitem;
-- math_division
SELECT sum(l_orderkey DIV l_linenumber), sum(l_partkey / l_suppkey) FROM lineitem;
-- in DuckDB
SELECT sum(l_orderkey // l_linenumber), sum(l_partkey / l_suppkey) FROM lineitem;
-- math_bits
SELECT sum(l_orderkey & ${255|511|127} | shiftleft(l_linenumber, 9)), sum(bit_count(l_partkey)) FROM lineitem;
-- in DuckDB
SELECT sum((l_orderkey & ${255|511|127}) | (l_linenumber << 9)), sum(bit_count(l_partkey)) FROM lineitem;
-- math_roots
SELECT sum(sqrt(l_partkey)), sum(power(l_suppkey, ${1.5|1.25|1.75})) FROM lineitem;
-- math_logarithms
SELECT sum(ln(l_partkey)), sum(log10(l_suppkey)), sum(exp(l_discount)) FROM lineitem;
-- math_angles
SELECT sum(abs(sin(radians(amount)) * cos(radians(customer)))), sum(atan2(amount, id)) FROM events;
-- math_round_double
SELECT sum(round(amount / ${7|13|17}, 2)) FROM events;
-- math_floor_ceil
SELECT sum(floor(amount / ${7|13|17})), sum(ceil(amount)), sum(sign(amount - 100000)) FROM events;
-- math_random
SELECT count(*) FROM lineitem WHERE rand() < 2 + l_linenumber;
-- in DuckDB
SELECT count(*) FROM lineitem WHERE random() < 2 + l_linenumber;
-- decimal_products
SELECT sum(l_extendedprice * (${1|2|3} - l_discount) * (1 + l_tax)) FROM lineitem;
-- decimal_division
SELECT max(l_extendedprice / l_quantity) FROM lineitem;
-- decimal_round
SELECT sum(round(l_extendedprice * l_tax, ${2|1|3})), sum(floor(l_extendedprice)) FROM lineitem;
-- decimal_wide
SELECT sum(CAST(l_extendedprice AS DECIMAL(38, 10)) + CAST(l_tax AS DECIMAL(38, 10))) FROM lineitem;
-- hash_md5
SELECT max(md5(o_comment)) FROM orders;
-- hash_sha1
SELECT max(sha1(email)) FROM events;
-- hash_sha256
SELECT max(sha2(email, 256)) FROM events;
-- in DuckDB
SELECT max(sha256(email)) FROM events;
-- hash_columns
SELECT count(DISTINCT pmod(hash(l_orderkey, l_comment), 64)) FROM lineitem;
-- in DuckDB
SELECT count(DISTINCT hash(l_orderkey, l_comment) % 64) FROM lineitem;
-- hash_xxhash
SELECT count(DISTINCT pmod(xxhash64(l_orderkey, l_comment), 64)) FROM lineitem;
-- in DuckDB
SELECT count(DISTINCT hash(l_orderkey, l_comment) % 64) FROM lineitem;
-- hash_uuid
SELECT sum(length(uuid())) FROM orders;
-- in DuckDB
SELECT sum(length(uuid()::VARCHAR)) FROM orders;
-- choice_numbers
SELECT sum(CASE WHEN l_quantity < 10 THEN l_tax WHEN l_quantity < 30 THEN l_discount ELSE 0 END) FROM lineitem;
-- choice_labels
SELECT CASE WHEN l_partkey % 9 < 2 THEN 'low' WHEN l_quantity < 30 THEN 'mid' ELSE 'high' END, count(*)
  FROM lineitem GROUP BY 1;
-- choice_texts
SELECT max(if(o_totalprice > 150000, o_comment, o_clerk)) FROM orders;
-- choice_nulls
SELECT sum(coalesce(coupon, customer, 0)), count(nullif(coupon, ${7|8|9})) FROM events;
-- choice_extremes
SELECT max(least(l_shipdate, l_commitdate, l_receiptdate)), sum(greatest(l_partkey, l_suppkey)) FROM lineitem;
-- choice_in_numbers
SELECT count(*) FROM lineitem WHERE l_partkey IN (${3|4|5}, 17, 230, 1999, 4001, 7777, 12345, 50000, 65536, 99999,
  123456, 150000);
-- choice_in_texts
SELECT count(*) FROM lineitem WHERE substring(l_comment, 1, 3) IN ('${the|ide|pac}', 'fur', 'sly', 'car', 'qui',
  'bli', 'reg');
