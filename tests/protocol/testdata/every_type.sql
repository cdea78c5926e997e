SELECT 1 AS id, true AS boolean,
  (-128)::TINYINT AS tinyint, (-32768)::SMALLINT AS smallint, (-2147483648)::INTEGER AS integer,
  (-9223372036854775808)::BIGINT AS bigint, 9223372036854775807::HUGEINT AS hugeint,
  255::UTINYINT AS utinyint, 65535::USMALLINT AS usmallint, 4294967295::UINTEGER AS uinteger,
  18446744073709551615::UBIGINT AS ubigint,
  1.5::FLOAT AS float, -2.25::DOUBLE AS double, 1234567.125::DECIMAL(20, 3) AS decimal,
  'zoë' AS varchar, 'abc'::BLOB AS blob,
  '00112233-4455-6677-8899-aabbccddeeff'::UUID AS uuid, '{"a":1}'::JSON AS json,
  DATE '2024-02-29' AS date, TIME '12:34:56.789' AS time, '12:34:56.789'::TIME_NS AS time_ns,
  '2024-07-01 12:34:56'::TIMESTAMP_S AS timestamp_s, '2024-07-01 12:34:56.789'::TIMESTAMP_MS AS timestamp_ms,
  TIMESTAMP '2024-07-01 12:34:56.789012' AS timestamp, '2024-07-01 12:34:56.789012345'::TIMESTAMP_NS AS timestamp_ns,
  TIMESTAMPTZ '2024-07-01 12:34:56.789012+00' AS timestamptz, INTERVAL '1 month 2 days 3 seconds' AS interval,
  [255, NULL]::UTINYINT[] AS list, [1, 2]::INTEGER[2] AS fixed, {'a': 1, 'b': 'x'} AS struct, MAP {'k': 1} AS map
UNION ALL BY NAME
SELECT 2 AS id
