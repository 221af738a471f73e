-- In DuckDB's SQL. One row for each order, with timestamps, numbers and dates as text, URLs, nested values and JSON.
COPY (
  SELECT *, to_json(detail)::VARCHAR AS body, seen::VARCHAR AS seen_text, strftime(seen, '%d/%m/%Y %H:%M') AS seen_local
  FROM (
    SELECT o_orderkey AS id, o_custkey AS customer, o_totalprice::DOUBLE AS amount, o_totalprice::VARCHAR AS amount_text,
      (o_orderkey * 7919)::VARCHAR AS id_text, o_orderdate::VARCHAR AS day_text,
      o_orderdate + to_seconds(o_orderkey * 7919 % 86400) AS seen,
      CASE WHEN o_orderkey % 3 > 0 THEN o_custkey % 1000 END AS coupon,
      'https://shop' || o_custkey % 50 || '.example.com/item/' || o_orderkey || '?user=' || o_custkey || '&lang=en' AS url,
      '  User' || o_custkey || '.' || o_orderkey % 97 || '@Example.org ' AS email,
      replace(replace(o_comment, 'e', 'é'), 'x', 'ж') AS accented,
      list_transform(range(o_custkey % 9 + 1), lambda n: ((o_orderkey + n * n * o_custkey) % 20)::INT) AS numbers,
      string_split(trim(o_comment), ' ')[:4] AS tags,
      MAP {'status': o_orderstatus, 'clerk': o_clerk, 'priority': o_orderpriority} AS labels,
      {'id': o_orderkey, 'name': 'user' || o_custkey, 'tags': ['x', o_orderstatus],
       'place': {'floor': o_custkey % 5, 'open': o_orderkey % 2 = 0}} AS detail
    FROM orders)
) TO 'events.parquet';
