-- Cutting, joining, searching and changing text.
-- text_length
SELECT sum(length(l_comment)) FROM lineitem;
-- text_upper
SELECT max(upper(o_comment)) FROM orders;
-- text_lower
SELECT max(lower(email)) FROM events;
-- text_upper_accented
SELECT max(upper(accented)) FROM events;
-- text_substring
SELECT max(substring(l_comment, ${4|5|6}, 5)) FROM lineitem;
-- text_substring_accented
SELECT max(substring(accented, ${10|11|12}, 8)) FROM events;
-- text_left_right
SELECT max(left(o_comment, ${6|7|8})), max(right(o_comment, 6)) FROM orders;
-- text_trim
SELECT sum(length(trim(email))), max(ltrim(email)) FROM events;
-- text_trim_characters
SELECT sum(length(trim(BOTH '${. s|, s|! s}' FROM o_comment))) FROM orders;
-- text_pad
SELECT max(lpad(id_text, ${14|15|16}, '0')), max(rpad(amount_text, 12, ' ')) FROM events;
-- text_concat
SELECT max(concat(o_clerk, '${-|:|/}', o_comment)) FROM orders;
-- text_concat_ws
SELECT max(concat_ws('${,|:|/}', o_orderstatus, o_orderpriority, o_clerk, o_comment)) FROM orders;
-- text_replace
SELECT sum(length(replace(o_comment, '${the|ing|lar}', 'a'))) FROM orders;
-- text_translate
SELECT max(translate(o_comment, '${aeiou|eioua|iouae}', '12345')) FROM orders;
-- text_reverse
SELECT max(reverse(o_comment)) FROM orders;
-- text_repeat
SELECT max(repeat(id_text, ${3|4|2})) FROM events;
-- text_instr
SELECT sum(instr(l_comment, '${idea|even|bold}')) FROM lineitem;
-- text_contains
SELECT count(*) FROM lineitem WHERE contains(l_comment, '${pending|express|regular}');
-- text_affixes
SELECT count(*) FROM lineitem WHERE startswith(l_comment, '${care|furi|slyl}') OR endswith(l_comment, 'sits');
-- in DuckDB
SELECT count(*) FROM lineitem WHERE starts_with(l_comment, '${care|furi|slyl}') OR ends_with(l_comment, 'sits');
-- text_split_part
SELECT max(split_part(url, '/', ${5|3|4})) FROM events;
-- text_substring_index
SELECT max(substring_index(email, '${@|.}', 1)) FROM events;
-- in DuckDB
SELECT max(split_part(email, '${@|.}', 1)) FROM events;
-- text_split
SELECT sum(size(split(o_comment, ' '))) FROM orders;
-- in DuckDB
SELECT sum(len(string_split(o_comment, ' '))) FROM orders;
-- text_ascii
SELECT sum(ascii(o_comment)), max(chr(65 + o_orderkey % 26)) FROM orders;
-- in DuckDB
SELECT sum(ascii(o_comment)), max(chr((65 + o_orderkey % 26)::INT)) FROM orders;
-- text_levenshtein
SELECT sum(levenshtein(c_name, c_address)) FROM customer;
-- text_printf
SELECT max(format_string('%s-%08d', o_orderstatus, o_orderkey)) FROM orders;
-- in DuckDB
SELECT max(printf('%s-%08d', o_orderstatus, o_orderkey)) FROM orders;
-- text_printf_real
SELECT max(format_string('%.2f', amount)) FROM events;
-- in DuckDB
SELECT max(printf('%.2f', amount)) FROM events;
-- text_format_number
SELECT max(format_number(amount, 2)) FROM events;
-- in DuckDB
SELECT max(format('{:,.2f}', amount)) FROM events;
-- text_base64
SELECT max(base64(CAST(email AS BINARY))) FROM events;
-- in DuckDB
SELECT max(base64(encode(email))) FROM events;
-- text_hex
SELECT max(hex(id)), max(hex(email)) FROM events;
-- text_url_parts
SELECT max(parse_url(url, 'HOST')), max(parse_url(url, 'QUERY', 'user')) FROM events;
-- in DuckDB
SELECT max(split_part(url, '/', 3)), max(regexp_extract(url, '[?&]user=([^&]*)', 1)) FROM events;
-- text_url_decode
SELECT max(url_decode(url_encode(url))) FROM events;
-- like_prefix
SELECT count(*) FROM lineitem WHERE l_comment LIKE '${the|fur|sly}%';
-- like_infix
SELECT count(*) FROM lineitem WHERE l_comment LIKE '%${ironic|silent|daring}%';
-- like_parts
SELECT count(*) FROM orders WHERE o_comment NOT LIKE '%${express|pending|unusual}%packages%';
-- like_one_character
SELECT count(*) FROM orders WHERE o_comment LIKE '%${b_ld|e_en|i_le}%';
-- like_any_case
SELECT count(*) FROM orders WHERE o_comment ILIKE '%${Final|Quick|Even}%';
