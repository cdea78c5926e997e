SELECT 1, 'a', 1.50, 1e0, true, DATE '2024-02-29'
SELECT NULL AS nothing, [] AS empty
SELECT (-128)::TINYINT a, (-32768)::SMALLINT b, (-2147483648)::INTEGER c, (-9223372036854775808)::BIGINT d, 5::HUGEINT e
SELECT 255::UTINYINT a, 65535::USMALLINT b, 4294967295::UINTEGER c, 18446744073709551615::UBIGINT d
SELECT 0.1::FLOAT a, 5e-324 b, 'NaN'::DOUBLE c, '-inf'::FLOAT d, signbit('-0.0'::DOUBLE * id) e, id / 0 f FROM items
SELECT -9.9::DECIMAL(2,1) a, 1.5::DECIMAL(9,3) b, 1.5::DECIMAL(18,6) c, -99999999999999999999999999999999999.999 d
SELECT TIME '23:59:59.999999' a, INTERVAL '1 year -2 days 3 microseconds' b, '\x00\xFF'::BLOB c
SELECT TIMESTAMP_S '1960-01-01 00:00:01' a, TIMESTAMP_MS '2024-01-01 00:00:00.123' b, TIMESTAMP_NS '2024-01-01 00:00:00.123456789' c
SELECT 'infinity'::DATE a, '-infinity'::TIMESTAMP b, DATE '0044-03-15 (BC)' c
SELECT 'ffffffff-0000-4000-8000-000000000001'::UUID a, 'b'::ENUM('a', 'b') b, '{"a": [1]}'::JSON c
SELECT '0101'::BIT a, TIMETZ '12:00:00+02' b, 12345678901234567890123456789012345678901234567890::BIGNUM c
SELECT 340282366920938463463374607431768211455::UHUGEINT a
SELECT union_value(n := id) AS u FROM items
SELECT [id, NULL] a, {x: id, "y z": [name]} b, MAP {id: name} c, array_value(id, 2) d FROM items
SELECT [md5(name)::UUID] a, {total: id::HUGEINT} b FROM items
SELECT 'it''s', '"', '\', '天地😀', E'a\nb'
VALUES (1, 'a'), (2, NULL)
FROM generate_series(1, 20000)
-- Text with NUL, which DuckDB's printer would cut short
SELECT 'a' || chr(0) || 'b' AS s, length('a' || chr(0) || 'b') AS n
SELECT ['a' || chr(0) || 'b'] AS l, {s: chr(0) || 'x'} AS r
SELECT id FROM items WHERE name = 'apple' || chr(0) || 'x'
SELECT id FROM items WHERE name >= 'apple' || chr(0)
SELECT name || chr(0) || 'z' AS s FROM items WHERE name NOT IN ('pear' || chr(0), 'apple')
-- Numbers that a float64 would round
SELECT id, 9007199254740993 + id AS n FROM items WHERE id < 170141183460469231731687303715884105727
SELECT length(lpad('x', 3000000, 'y')) AS n
