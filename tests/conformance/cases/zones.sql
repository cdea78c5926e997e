SELECT id FROM sales WHERE seen >= DATE '2026-05-23' AND seen < TIMESTAMP '2026-05-23 06:00:00'
SELECT id FROM sales WHERE seen = '2026-05-22 14:00:00' OR seen::DATE = DATE '2026-06-01'
SELECT id, seen, seen::VARCHAR AS s, hour(seen) AS h, sold::TIMESTAMPTZ AS midnight FROM sales
SELECT date_trunc('day', seen) AS d, count(*) FROM sales GROUP BY d
SELECT TIMESTAMPTZ '2026-03-08 01:30:00' + INTERVAL 1 DAY AS t, TIMESTAMPTZ '2026-01-01 00:00:00+00'::VARCHAR AS s
SELECT id FROM sales WHERE make_timestamptz(yr, 1, 1, 0, 0, 0) >= TIMESTAMPTZ '2024-01-01 00:00:00+00'
