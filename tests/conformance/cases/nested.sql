FROM nested
FROM nested WHERE id BETWEEN 2040 AND 2060 OR id = 2999
FROM nested ORDER BY id DESC LIMIT 3
FROM nested WHERE rec.b.c LIKE '%1_' ORDER BY rec.a DESC, rec.b.c LIMIT 20
SELECT rec.a, rec.b.c, rec.b.d[1] AS d FROM nested
SELECT rec.* FROM nested WHERE id < 20
SELECT id, rec FROM nested WHERE rec.a = 2
SELECT id FROM nested WHERE rec.a IS NULL
SELECT id FROM nested WHERE rec IS NULL OR nums IS NULL
SELECT rec.b FROM nested WHERE rec.b.c LIKE 'c29%'
SELECT count(rec), count(rec.a), count(nums), count(attrs), min(rec.a), max(nums) FROM nested
SELECT rec.a, count(*) FROM nested GROUP BY 1
SELECT id, unnest(nums) AS n FROM nested
SELECT unnest(recs, recursive := true) FROM nested WHERE id < 9
SELECT attrs['k'] AS k, map_keys(attrs) AS names, flatten(grid) AS flat FROM nested WHERE id % 100 = 0
SELECT list_filter(nums, lambda x: x % 2 = 0) AS even FROM nested WHERE list_contains(nums, 11) OR nums = []
-- DuckDB 2.0.0 cannot filter nested values by two bounds. Once it can, docs/sql.md is out of date.
! SELECT id FROM nested WHERE nums BETWEEN [5] AND [20]
! SELECT id FROM nested WHERE nums >= [5] AND nums <= [20]
SELECT id FROM nested WHERE (nums BETWEEN [5] AND [20]) IS TRUE
