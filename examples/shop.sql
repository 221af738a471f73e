-- Builds a small partitioned warehouse in the current folder, and queries it.
CREATE DATABASE IF NOT EXISTS shop;
USE shop;

CREATE TABLE IF NOT EXISTS stores USING parquet AS
SELECT * FROM VALUES (0, 'north'), (1, 'north'), (2, 'south'), (3, 'west') AS t(store, region);

CREATE TABLE IF NOT EXISTS orders USING parquet PARTITIONED BY (month) AS
SELECT id,
       CAST(id % 7 % 4 AS INT) AS store,
       CAST(id * 7919 % 20000 * 0.01 AS DECIMAL(8, 2)) AS amount,
       DATE '2026-01-01' + INTERVAL 1 MONTH * (id % 6) AS month
FROM range(100000);

SELECT region, count(*) AS orders, sum(amount) AS revenue
FROM orders JOIN stores USING (store)
WHERE month >= '2026-04-01'
GROUP BY region
ORDER BY revenue DESC;
