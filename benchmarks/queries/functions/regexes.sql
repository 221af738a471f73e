-- Regular expressions.
-- regex_word
SELECT count(*) FROM orders WHERE o_comment RLIKE '${furious|careful|regular}';
-- in DuckDB
SELECT count(*) FROM orders WHERE regexp_matches(o_comment, '${furious|careful|regular}');
-- regex_alternatives
SELECT count(*) FROM orders WHERE o_comment RLIKE '(bold|final|even) (ideas|foxes)';
-- in DuckDB
SELECT count(*) FROM orders WHERE regexp_matches(o_comment, '(bold|final|even) (ideas|foxes)');
-- regex_validate
SELECT count(*) FROM events WHERE email RLIKE '^ *[A-Za-z0-9.]+@[A-Za-z]+[.][a-z]+ *$';
-- in DuckDB
SELECT count(*) FROM events WHERE regexp_matches(email, '^ *[A-Za-z0-9.]+@[A-Za-z]+[.][a-z]+ *$');
-- regex_digits
SELECT count(*) FROM events WHERE id_text RLIKE '^[0-9]{9,10}$';
-- in DuckDB
SELECT count(*) FROM events WHERE regexp_matches(id_text, '^[0-9]{9,10}$');
-- regex_extract_number
SELECT max(regexp_extract(url, '${item/|user=|shop}([0-9]+)', 1)) FROM events;
-- regex_extract_host
SELECT max(regexp_extract(url, '^https?://([^/]+)/', 1)) FROM events;
-- regex_extract_word
SELECT max(regexp_extract(o_comment, '([a-z]+)${ly|ts|es} ', 1)) FROM orders;
-- regex_extract_all
SELECT sum(size(regexp_extract_all(url, '[0-9]+', 0))) FROM events;
-- in DuckDB
SELECT sum(len(regexp_extract_all(url, '[0-9]+', 0))) FROM events;
-- regex_strip
SELECT max(regexp_replace(email, '[^a-z0-9]', '')) FROM events;
-- in DuckDB
SELECT max(regexp_replace(email, '[^a-z0-9]', '', 'g')) FROM events;
-- regex_squeeze
SELECT sum(length(regexp_replace(ps_comment, '[ ,.]+', ' '))) FROM partsupp;
-- in DuckDB
SELECT sum(length(regexp_replace(ps_comment, '[ ,.]+', ' ', 'g'))) FROM partsupp;
-- regex_rearrange
SELECT max(regexp_replace(day_text, '([0-9]+)-([0-9]+)-([0-9]+)', '$3/$2/$1')) FROM events;
-- in DuckDB
SELECT max(regexp_replace(day_text, '([0-9]+)-([0-9]+)-([0-9]+)', '\3/\2/\1', 'g')) FROM events;
-- regex_count
SELECT sum(regexp_count(o_comment, '[a-z]+ly')) FROM orders;
-- in DuckDB
SELECT sum(len(regexp_extract_all(o_comment, '[a-z]+ly'))) FROM orders;
-- regex_split
SELECT sum(size(split(url, '[/?&]+'))) FROM events;
-- in DuckDB
SELECT sum(len(regexp_split_to_array(url, '[/?&]+'))) FROM events;
