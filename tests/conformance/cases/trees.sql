-- Joins, by keys that only a collation makes equal.
SELECT a.id, b.id FROM a JOIN b USING (s)
SELECT * FROM a JOIN b ON a.k = b.k AND a.s < b.s
SELECT a.id, b.id, b.day FROM a JOIN b ON a.day = b.day
SELECT a.id, b.id FROM a JOIN b ON a.s IS NOT DISTINCT FROM b.s
SELECT a.id, b.id FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k AND a.day IS DISTINCT FROM b.day
SELECT count(*) FROM a, b
SELECT a.id, b.s FROM a LEFT JOIN b ON a.k = b.k AND b.s = 'B'
SELECT a.id, c.one, c.known FROM a LEFT JOIN (SELECT k, 1 AS one, coalesce(s, 'none') AS known FROM b) c USING (k)
SELECT a.id FROM a LEFT JOIN b USING (s) WHERE b.id IS NULL
SELECT a.s, b.id FROM a RIGHT JOIN b ON a.s = b.s AND a.id > 1
SELECT k, a.id, b.id FROM a FULL JOIN b USING (k)
SELECT a.id, x.id, y.id FROM a JOIN (b x LEFT JOIN b y ON x.id = y.k) ON a.id = x.id LEFT JOIN b z ON z.k = y.id
SELECT a.id, b.id FROM a JOIN b ON a.id + 1 = b.k
SELECT a.id FROM a JOIN b USING (id) WHERE a.k + b.k > 2
SELECT a.id FROM a SEMI JOIN b USING (s)
SELECT a.id FROM a ANTI JOIN b USING (k)
SELECT a.s, count(*), sum(d), min(b.s), avg(a.id) FROM a JOIN b USING (k) GROUP BY a.s HAVING count(*) < 4 ORDER BY a.s DESC LIMIT 3
SELECT a.id, md5(b.s), a.id / b.id, a.id // b.id FROM a JOIN b USING (k) ORDER BY a.id, b.id
SELECT DISTINCT a.s FROM a JOIN b USING (k)
SELECT sum(a.k), sum(f) FROM a, b
! SELECT sum(a.k + b.id) FROM a, b
-- Subqueries, and the NULLs of NOT IN.
SELECT id FROM a WHERE s IN (SELECT s FROM b)
SELECT id FROM a WHERE k NOT IN (SELECT k FROM b)
SELECT id FROM a WHERE k NOT IN (SELECT k FROM b WHERE k IS NOT NULL)
SELECT id FROM a WHERE k NOT IN (SELECT k FROM b WHERE id > 100)
SELECT id, s IN (SELECT s FROM b), k NOT IN (SELECT k FROM b WHERE id < 3) FROM a
SELECT id, k IN (SELECT k FROM b WHERE b.s = a.s) FROM a
SELECT id, k > ANY (SELECT k FROM b WHERE b.s = a.s) FROM a
SELECT id FROM a WHERE k > ALL (SELECT k FROM b WHERE id < 3)
SELECT id FROM a WHERE id = 4 OR s IN (SELECT s FROM b)
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.s = a.s AND b.id <> a.id)
SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k > a.k)
SELECT id, EXISTS (SELECT 1 FROM b WHERE b.s = a.s) FROM a
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE s = 'A')
SELECT id FROM a WHERE id > (SELECT avg(k) FROM b)
SELECT id, (SELECT count(*) FROM b WHERE b.s = a.s) FROM a
SELECT id, (SELECT max(s) FROM b WHERE b.k = a.k) FROM a
SELECT id, (SELECT s FROM b WHERE b.id = a.id) FROM a
SELECT id FROM a WHERE s = (SELECT s FROM b WHERE id = 5)
! SELECT id, (SELECT s FROM b WHERE b.k = a.k) FROM a
! SELECT id FROM a WHERE k = (SELECT k FROM b)
-- Common tables and set operations.
WITH c AS MATERIALIZED (SELECT s, count(*) AS n FROM a GROUP BY s) SELECT x.s, y.s FROM c x JOIN c y ON x.n > y.n
WITH c AS MATERIALIZED (SELECT id, k FROM a), d AS MATERIALIZED (SELECT c.id FROM c JOIN b USING (k)) SELECT count(*) FROM d, d e, c WHERE c.id = d.id
SELECT s, day, 'a' FROM a UNION ALL SELECT s, day, 'A' FROM b UNION ALL SELECT NULL, NULL, 'a ' FROM b
SELECT s FROM a UNION SELECT s FROM b
SELECT s FROM a INTERSECT SELECT s FROM b
SELECT s FROM a EXCEPT SELECT s FROM b
SELECT s FROM a INTERSECT ALL SELECT s FROM b
SELECT k, s FROM a EXCEPT ALL SELECT k, s FROM b ORDER BY 1, 2 LIMIT 5
SELECT b.id, top.s FROM b JOIN (SELECT s, k FROM a ORDER BY s DESC, id LIMIT 4 OFFSET 1) top USING (k)
-- Windows, whose ties are DuckDB's.
SELECT id, rank() OVER (ORDER BY s), dense_rank() OVER (ORDER BY s DESC NULLS FIRST), ntile(2) OVER (ORDER BY id) FROM a
SELECT id, sum(id) OVER (ORDER BY s), count(*) OVER (PARTITION BY s), avg(d) OVER (ORDER BY k DESC) FROM a
SELECT id, sum(d) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), min(s) OVER (ORDER BY id ROWS 1 PRECEDING), sum(f) OVER (ORDER BY id) FROM a
SELECT id, lag(s) OVER w, lead(k, 2, -1) OVER w, first_value(day) OVER w, last_value(s) OVER w, nth_value(d, 2) OVER w FROM a WINDOW w AS (ORDER BY id)
SELECT id, s FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY s DESC, id) = 1
SELECT id, count(*) FILTER (WHERE s > 'B') OVER (ORDER BY k RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM a
SELECT DISTINCT ON (s) s, id FROM a ORDER BY s, id DESC
-- Aggregates.
SELECT k, count(*) FILTER (WHERE s = 'a'), sum(d) FILTER (WHERE id > 1), count(DISTINCT s) FILTER (WHERE id < 7) FROM a GROUP BY k
SELECT count(DISTINCT a.s), count(DISTINCT b.s), max(a.day) FROM a JOIN b USING (id)
SELECT n, count(*) FROM (SELECT s, count(*) AS n FROM a GROUP BY s) GROUP BY n
