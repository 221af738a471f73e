-- Arrays, maps, structs and JSON.
-- array_size
SELECT sum(size(numbers)), sum(element_at(numbers, -1)) FROM events;
-- in DuckDB
SELECT sum(len(numbers)), sum(numbers[-1]) FROM events;
-- array_make
SELECT sum(array_max(array(l_partkey, l_suppkey, l_orderkey))) FROM lineitem;
-- in DuckDB
SELECT sum(list_max([l_partkey, l_suppkey, l_orderkey])) FROM lineitem;
-- array_explode
SELECT tag, count(*) FROM (SELECT explode(tags) AS tag FROM events) GROUP BY 1;
-- in DuckDB
SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM events) GROUP BY 1;
-- array_contains
SELECT count(*) FROM events WHERE array_contains(tags, '${ideas|foxes|final}');
-- array_position
SELECT sum(array_position(numbers, ${7|8|9})) FROM events;
-- in DuckDB
SELECT sum(list_position(numbers, ${7|8|9})) FROM events;
-- array_transform
SELECT sum(transform(numbers, n -> n * ${2|3|4} + id)[0]) FROM events;
-- in DuckDB
SELECT sum(list_transform(numbers, lambda n: n * ${2|3|4} + id)[1]) FROM events;
-- array_filter
SELECT sum(size(filter(numbers, n -> n > 10))) FROM events;
-- in DuckDB
SELECT sum(len(list_filter(numbers, lambda n: n > 10))) FROM events;
-- array_exists
SELECT count(*) FROM events WHERE exists(tags, tag -> length(tag) > 10);
-- in DuckDB
SELECT count(*) FROM events WHERE list_bool_or(list_transform(tags, lambda tag: length(tag) > 10));
-- array_aggregate
SELECT sum(aggregate(numbers, 0, (total, n) -> total + n)) FROM events;
-- in DuckDB
SELECT sum(list_reduce(numbers, lambda total, n: total + n, 0)) FROM events;
-- array_sort
SELECT sum(sort_array(numbers)[0]), max(array_sort(tags)[0]) FROM events;
-- in DuckDB
SELECT sum(list_sort(numbers)[1]), max(list_sort(tags)[1]) FROM events;
-- array_distinct
SELECT sum(size(array_distinct(numbers))) FROM events;
-- in DuckDB
SELECT sum(len(list_distinct(numbers))) FROM events;
-- array_intersect
SELECT sum(size(array_intersect(numbers, array(1, 2, 3, ${5|7|9})))) FROM events;
-- in DuckDB
SELECT sum(len(list_intersect(numbers, [1, 2, 3, ${5|7|9}]))) FROM events;
-- array_concat_slice
SELECT sum(size(concat(numbers, slice(numbers, 1, 2)))) FROM events;
-- in DuckDB
SELECT sum(len(list_concat(numbers, numbers[1:2]))) FROM events;
-- array_join
SELECT max(array_join(tags, '${,|:|/}')) FROM events;
-- in DuckDB
SELECT max(array_to_string(tags, '${,|:|/}')) FROM events;
-- array_sequence
SELECT sum(size(sequence(1, l_linenumber))) FROM lineitem;
-- in DuckDB
SELECT sum(len(generate_series(1, l_linenumber))) FROM lineitem;
-- map_look_up
SELECT max(labels['${clerk|status|priority}']) FROM events;
-- map_keys
SELECT sum(size(map_keys(labels))), max(map_values(labels)[1]) FROM events;
-- in DuckDB
SELECT sum(len(map_keys(labels))), max(map_values(labels)[2]) FROM events;
-- map_make
SELECT sum(map('a', o_orderkey, 'b', o_custkey)['b']) FROM orders;
-- in DuckDB
SELECT sum(MAP {'a': o_orderkey, 'b': o_custkey}['b']) FROM orders;
-- map_explode
SELECT key, max(value) FROM (SELECT explode(labels) FROM events) GROUP BY 1;
-- in DuckDB
SELECT key, max(value) FROM (SELECT unnest(map_entries(labels), recursive := true) FROM events) GROUP BY 1;
-- struct_fields
SELECT sum(detail.place.floor), max(detail.name) FROM events;
-- struct_key
SELECT count(DISTINCT detail.place) FROM events;
-- json_path
SELECT max(get_json_object(body, '$.${name|id}')) FROM events;
-- in DuckDB
SELECT max(body ->> '$.${name|id}') FROM events;
-- json_paths
SELECT max(get_json_object(body, '$.place.floor')), max(get_json_object(body, '$.tags[1]')) FROM events;
-- in DuckDB
SELECT max(body ->> '$.place.floor'), max(body ->> '$.tags[1]') FROM events;
-- json_tuple
SELECT max(a), max(b) FROM (SELECT json_tuple(body, 'id', 'name') AS (a, b) FROM events);
-- in DuckDB
SELECT max(v[1]), max(v[2]) FROM (SELECT json_extract_string(body, ['id', 'name']) AS v FROM events);
-- json_parse
SELECT sum(from_json(body, 'name STRING, place STRUCT<floor: BIGINT>').place.floor) FROM events;
-- in DuckDB
SELECT sum(from_json(body, '{"name": "VARCHAR", "place": {"floor": "BIGINT"}}').place.floor) FROM events;
-- json_write
SELECT sum(length(to_json(detail))) FROM events;
