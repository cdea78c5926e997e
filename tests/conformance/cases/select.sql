-- Scans and names
FROM sales
FROM nothing
SELECT count(*), min(id), sum(id), max(name) FROM nothing
SELECT region FROM lake.main.sales
SELECT 1 AS one FROM lake.sales
SELECT SALES.ID, Qty FROM SALES WHERE Yr = 2024
SELECT id, id, id, qty AS id FROM sales
SELECT * FROM items a JOIN items b ON a.parent = b.id
SELECT id + 1, upper(name), -id, name IS NULL FROM items
FROM "odd names"
SELECT "a.b", "q""uote", mixed AS "x'; --" FROM "odd names" WHERE "select" = 1 AND "名前" = 'x'
SELECT * EXCLUDE (seen) REPLACE (qty * 2 AS qty) RENAME (id AS k) FROM sales
SELECT max(COLUMNS('^(id|qty)$')) FROM sales
SELECT items FROM items
SELECT b, a FROM items t(a, b) WHERE a > 2
SELECT qty * 2 AS twice, twice + 1 AS more FROM sales WHERE twice > 10
/* a comment */ SELECT id FROM items; -- and another
-- Filters
FROM sales WHERE 1 = 0
FROM sales WHERE yr = 1999
FROM sales WHERE NULL
SELECT id FROM sales WHERE yr + 1 = 2025 AND upper(region) = 'EU'
SELECT id FROM sales WHERE region IS NULL OR qty = 3
SELECT id FROM sales WHERE (qty = 1 AND abs(item) = 1) OR qty = 2
SELECT id FROM sales WHERE NOT (qty = 1 AND abs(item) = 1)
SELECT id FROM sales WHERE year(sold) = 2024 AND price::INTEGER = 2
SELECT id FROM sales WHERE (yr, region) IN ((2023, 'eu'), (2025, 'us'))
SELECT id FROM sales WHERE CASE WHEN yr = 2023 THEN qty ELSE item END > 5
SELECT id FROM sales WHERE sold < current_date + INTERVAL 100 YEARS AND now() = now()
SELECT id FROM items WHERE name COLLATE NOCASE = 'APPLE'
SELECT id FROM items WHERE name COLLATE C > 'B' AND name COLLATE C NOT IN ('apple', 'x')
SELECT id FROM (SELECT id, name COLLATE NOCASE AS n FROM items) WHERE n COLLATE C < 'a'
SELECT id FROM items WHERE name LIKE 'a\_b\%' ESCAPE '\' OR name SIMILAR TO 'p.*' OR name GLOB '4?'
SELECT id FROM items WHERE TRY_CAST(name AS INTEGER) = 42 OR fresh IS NOT TRUE
SELECT id FROM items WHERE name LIKE '%pl%' OR name LIKE '%r' OR contains(name, '%')
SELECT id FROM items WHERE name NOT LIKE '_clair' AND name NOT LIKE '%p_e' AND NOT starts_with(name, 'a_')
SELECT id FROM items WHERE name LIKE '%!_b!%' ESCAPE '!' OR name COLLATE NOCASE LIKE '%APP%'
SELECT id FROM sales WHERE region LIKE '%s' OR qty = 3
-- Limits
FROM sales LIMIT 0
FROM sales LIMIT 250
FROM sales LIMIT 10 OFFSET 595
SELECT id FROM sales OFFSET 1000
SELECT id FROM sales ORDER BY id OFFSET 590
SELECT id FROM sales ORDER BY id DESC LIMIT 2%
SELECT id FROM sales ORDER BY qty DESC NULLS FIRST LIMIT 70 OFFSET 3
SELECT id FROM sales ORDER BY id LIMIT (SELECT count(*) FROM items)
FROM sales ORDER BY region NULLS FIRST, weight DESC, item, id LIMIT 9 OFFSET 2
FROM sales WHERE item > 2 ORDER BY qty DESC NULLS FIRST, id DESC LIMIT 60
SELECT region, yr FROM sales ORDER BY ALL
SELECT id FROM items ORDER BY name COLLATE NOCASE, id DESC
SELECT count(*) FROM (FROM sales LIMIT 210)
FROM (SELECT id, qty FROM sales ORDER BY id LIMIT 20) WHERE qty > 4
SELECT sum(id) FROM (FROM (FROM sales ORDER BY id DESC LIMIT 50) ORDER BY id LIMIT 5 OFFSET 2)
-- Aggregates
SELECT count(*), count(region), min(yr), max(region), count(DISTINCT yr), sum(yr), avg(yr) FROM sales
SELECT count(*), min(id), sum(qty), avg(price) FROM sales WHERE yr = 1999
SELECT yr, count(*) FROM sales WHERE yr = 1999 GROUP BY yr
SELECT yr, region, count(qty), min(sold), max(price) FROM sales GROUP BY ALL ORDER BY 1, 2
SELECT yr % 2 AS parity, max(id) - min(id) FROM sales GROUP BY parity HAVING count(*) > 200
SELECT region, count(*) FILTER (qty > 5), sum(DISTINCT qty), avg(price), sum(price), avg(weight) FROM sales GROUP BY 1
SELECT median(qty), quantile_cont(price, [0.25, 0.5]), stddev_samp(weight), arg_max(sold, id), bit_xor(id) FROM sales
SELECT string_agg(name, ',' ORDER BY id DESC), list(id ORDER BY id), bool_and(fresh), histogram(parent), max(id, 2) FROM items
SELECT yr, region, grouping(yr, region), count(*) FROM sales GROUP BY CUBE (yr, region)
SELECT yr, region, max(id) FROM sales GROUP BY ROLLUP (yr, region) HAVING yr IS NULL OR region = 'eu'
SELECT yr, qty, count(*) FROM sales WHERE id < 0 GROUP BY GROUPING SETS ((yr), (qty), ())
SELECT DISTINCT yr, region FROM sales
SELECT DISTINCT qty FROM sales ORDER BY qty LIMIT 3
SELECT DISTINCT ON (region) region, id FROM sales ORDER BY region, price DESC, id
PIVOT (SELECT yr, region, qty FROM sales) ON region IN ('eu', 'us') USING sum(qty)
UNPIVOT (SELECT id, qty, item FROM sales) ON qty, item INTO NAME measure VALUE amount
-- Set operations and CTEs
SELECT id FROM items UNION ALL SELECT id FROM sales
SELECT item FROM sales UNION SELECT id FROM items ORDER BY 1 LIMIT 4
SELECT item FROM sales INTERSECT SELECT id FROM items
SELECT qty FROM sales INTERSECT ALL SELECT item FROM sales
SELECT item FROM sales EXCEPT SELECT id FROM items
SELECT qty FROM sales EXCEPT ALL SELECT item FROM sales
SELECT id, name FROM items UNION ALL BY NAME SELECT qty, id FROM sales WHERE id < 5
FROM (SELECT id FROM items UNION ALL SELECT id FROM nothing) WHERE id > 4
WITH t AS (SELECT * FROM sales WHERE qty > 7) SELECT a.id, b.id FROM t a JOIN t b ON a.id = b.id + 10
WITH t AS MATERIALIZED (FROM sales) SELECT count(*) FROM t WHERE yr = 2023 UNION ALL SELECT count(*) FROM t WHERE qty = 1
WITH sales AS (SELECT id FROM items) FROM sales
WITH items AS (SELECT id + 1 AS id FROM lake.main.items) FROM items
WITH RECURSIVE up AS (SELECT id, 0 AS depth FROM items WHERE parent IS NULL UNION ALL SELECT i.id, depth + 1 FROM items i JOIN up ON i.parent = up.id) FROM up
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT (i + (SELECT min(id) FROM items)) % 9 FROM n) FROM n
-- Joins and subqueries
SELECT s.id, name FROM sales s LEFT JOIN items i ON s.item = i.id AND i.fresh WHERE yr = 2024
SELECT s.id, i.id FROM sales s FULL JOIN items i ON s.item = i.id WHERE s.id IS NULL OR i.id IS NULL
SELECT s.id, i.id FROM sales s RIGHT JOIN items i ON s.item = i.id AND s.yr = 1999
SELECT id, name, qty FROM sales NATURAL JOIN items
SELECT count(*) FROM sales, items, items c
SELECT id FROM items SEMI JOIN sales ON item = items.id
SELECT id FROM items ANTI JOIN sales ON item = items.id
SELECT a.id, b.id FROM sales a JOIN sales b ON a.item IS NOT DISTINCT FROM b.qty WHERE a.id < 20 AND b.id > 580
SELECT a.id, b.id FROM items a JOIN items b ON a.id < b.id AND a.parent >= b.parent
SELECT s.id, i.id FROM sales s ASOF LEFT JOIN items i ON s.id >= i.id
SELECT a.id, b.id FROM sales a ASOF JOIN sales b ON a.region = b.region AND a.sold > b.sold
SELECT a.id, b.id FROM (FROM items ORDER BY id) a POSITIONAL JOIN (FROM items ORDER BY id DESC LIMIT 3) b
SELECT i.id, top.id FROM items i, LATERAL (SELECT id FROM sales WHERE item = i.id ORDER BY id DESC LIMIT 2) top
SELECT id, (SELECT count(*) FROM sales WHERE item = items.id) AS n FROM items
SELECT id FROM sales s WHERE price > (SELECT avg(price) FROM sales WHERE region = s.region)
SELECT id FROM items WHERE NOT EXISTS (FROM sales WHERE item = items.id AND qty > 8)
SELECT id FROM items WHERE id NOT IN (SELECT item FROM sales)
SELECT id, id IN (SELECT item FROM sales) AS sold, id > ALL (SELECT id FROM nothing) AS top FROM items
SELECT id FROM sales WHERE yr = (SELECT max(yr) FROM sales) AND qty < ANY (SELECT parent FROM items)
SELECT id, r FROM items, range(2) t(r) JOIN (VALUES (0), (1)) v(r) USING (r)
-- Windows
SELECT id, row_number() OVER w, lag(qty, 2, -1) OVER w, sum(qty) OVER w, ntile(4) OVER w FROM sales WINDOW w AS (PARTITION BY region ORDER BY id)
SELECT id, rank() OVER (ORDER BY qty DESC), cume_dist() OVER (ORDER BY qty), count(*) OVER () FROM sales
SELECT id, avg(weight) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW) AS a FROM sales
SELECT id, count(*) OVER (ORDER BY sold RANGE INTERVAL 5 DAYS PRECEDING) AS n, last_value(qty IGNORE NULLS) OVER (ORDER BY id) AS q FROM sales
SELECT id FROM sales QUALIFY row_number() OVER (PARTITION BY yr ORDER BY price DESC, id) <= 2
FROM (SELECT id, yr, count(*) OVER () AS n FROM sales) WHERE yr = 2024
-- Lists and lambdas
SELECT id, unnest([qty, item]) AS v FROM sales
SELECT id, part FROM items, unnest(string_split(name, 'p')) u(part)
SELECT list_transform([1, 2], lambda x: x + id) AS l, [x FOR x IN [id, parent] IF x > 1] AS m FROM items
SELECT unnest({a: id, b: name}) FROM items
SELECT id FROM sales WHERE list_contains(list_transform([id], lambda v: v < 3), true) AND id::TINYINT = 1
