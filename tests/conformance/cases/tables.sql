CREATE TABLE sales AS SELECT
    i AS id,
    CASE WHEN i % 17 > 0 THEN (i * 7 % 12)::INTEGER END AS item,
    CASE WHEN i % 11 > 0 THEN (i * 13 % 10)::INTEGER END AS qty,
    (i * 37 % 10000 / 100)::DECIMAL(9,2) AS price,
    (i % 40 / 4)::DOUBLE AS weight,
    DATE '2023-01-01' + (i * 2)::INTEGER AS sold,
    TIMESTAMPTZ '2026-05-22 00:00:00+00' + to_hours(i) AS seen,
    (2023 + i // 200)::INTEGER AS yr,
    ['eu', 'us', NULL][1 + i % 3] AS region
FROM range(600) r(i);

CREATE TABLE items AS FROM (VALUES
    (1, 'apple', NULL, true), (2, 'Apple', 1, false), (3, 'pear', 1, NULL), (4, 'it''s', 2, true),
    (5, '', 2, true), (6, NULL, 3, false), (7, 'éclair', 6, true), (8, 'a_b%', 7, false), (20, '42', NULL, true)
) v(id, name, parent, fresh);

CREATE TABLE nothing (id INTEGER, name VARCHAR);

CREATE TABLE "odd names" AS FROM (VALUES (1, 2, 3, 4, 5, 'x'), (6, 7, 8, 9, NULL, 'y'))
    v("select", "a b", "q""uote", "a.b", "Mixed", "名前");

CREATE TABLE nested AS SELECT
    i AS id,
    CASE WHEN i % 7 > 0 THEN list_transform(range(i % 4), lambda x: nullif(x + i, 10)) END AS nums,
    CASE WHEN i % 5 > 0 THEN {a: nullif(i % 3, 0), b: {c: 'c' || i, d: [i / 2]}} END AS rec,
    CASE WHEN i % 6 > 0 THEN MAP {'k': i, 'k' || i: NULL} END AS attrs,
    [{n: i, tags: ['t', NULL]}, NULL] AS recs,
    [[i], [], NULL] AS grid
FROM range(3000) r(i);

CREATE TABLE exotic AS SELECT
    i AS id,
    (i - 128)::TINYINT AS tiny,
    md5(i::VARCHAR)::UUID AS uid,
    ('{"a": ' || i || '}')::JSON AS doc,
    TIME '00:00:00.000001' + to_minutes(i) AS clock,
    to_months(i::INTEGER) + to_days(3) + to_milliseconds(i) AS span,
    TIMESTAMP '1969-12-31 23:59:59.9' + to_milliseconds(i) AS ms,
    make_timestamp_ns(i * 1001 - 5000) AS ns
FROM range(200) r(i);
INSERT INTO exotic (id) VALUES (200);
