-- Dates and times.
-- date_fields
SELECT sum(year(l_shipdate)), sum(month(l_commitdate)), sum(day(l_receiptdate)) FROM lineitem;
-- date_weeks
SELECT sum(dayofweek(l_shipdate)), sum(weekofyear(l_shipdate)), sum(quarter(l_shipdate)) FROM lineitem;
-- in DuckDB
SELECT sum(dayofweek(l_shipdate) + 1), sum(weekofyear(l_shipdate)), sum(quarter(l_shipdate)) FROM lineitem;
-- date_difference
SELECT sum(datediff(l_receiptdate, l_shipdate)) FROM lineitem;
-- in DuckDB
SELECT sum(l_receiptdate - l_shipdate) FROM lineitem;
-- date_add_days
SELECT max(date_add(l_shipdate, l_linenumber)) FROM lineitem;
-- in DuckDB
SELECT max(l_shipdate + l_linenumber) FROM lineitem;
-- date_add_months
SELECT max(add_months(l_shipdate, l_linenumber)) FROM lineitem;
-- in DuckDB
SELECT max((l_shipdate + to_months(l_linenumber))::DATE) FROM lineitem;
-- date_truncate
SELECT trunc(l_shipdate, 'month'), count(*) FROM lineitem GROUP BY 1;
-- in DuckDB
SELECT date_trunc('month', l_shipdate)::DATE, count(*) FROM lineitem GROUP BY 1;
-- date_last_day
SELECT count(*) FROM lineitem WHERE last_day(l_shipdate) = l_receiptdate;
-- date_make
SELECT max(make_date(${2000|2001|2002}, l_linenumber, CAST(l_partkey % 28 + 1 AS INT))) FROM lineitem;
-- date_format
SELECT date_format(l_shipdate, 'yyyy-MM'), count(*) FROM lineitem GROUP BY 1;
-- in DuckDB
SELECT strftime(l_shipdate, '%Y-%m'), count(*) FROM lineitem GROUP BY 1;
-- time_fields
SELECT sum(hour(seen)), sum(minute(seen)), sum(year(seen)) FROM events;
-- time_truncate
SELECT count(DISTINCT date_trunc('${hour|day}', seen)) FROM events;
-- time_to_date
SELECT CAST(seen AS DATE), count(*) FROM events GROUP BY 1;
-- time_interval
SELECT max(seen + INTERVAL ${90|91|92} MINUTES), max(seen - INTERVAL 1 MONTH) FROM events;
-- time_format
SELECT max(date_format(seen, 'dd/MM/yyyy HH:mm:ss')) FROM events;
-- in DuckDB
SELECT max(strftime(seen, '%d/%m/%Y %H:%M:%S')) FROM events;
-- time_parse
SELECT max(to_timestamp_ntz(seen_local, 'dd/MM/yyyy HH:mm')) FROM events;
-- in DuckDB
SELECT max(strptime(seen_local, '%d/%m/%Y %H:%M')) FROM events;
-- time_epoch
SELECT sum(unix_timestamp(seen)) FROM events;
-- in DuckDB
SELECT sum(epoch(seen)::BIGINT) FROM events;
-- time_from_epoch
SELECT max(from_unixtime(id * ${250|251|252})) FROM events;
-- in DuckDB
SELECT max(make_timestamp(id * ${250|251|252} * 1000000)::VARCHAR) FROM events;
-- time_zone
SELECT sum(hour(from_utc_timestamp(seen, 'America/New_York'))) FROM events;
-- in DuckDB
SELECT sum(hour(timezone('America/New_York', timezone('UTC', seen)))) FROM events;
