package databases_test

// storedType is a column type with awkward values, as the database's own literals.
// A read changes each of the lossy ones, or fails on it.
type storedType struct {
	declared    string
	kept, lossy []string
}

func literals(values ...string) []string { return values }

var storedTypes = map[string][]storedType{
	"postgres": {
		{"bool", literals("true", "false"), nil},
		{"int2", literals("-32768", "32767"), nil},
		{"int4", literals("-2147483648", "0"), nil},
		{"int8", literals("9223372036854775807", "9007199254740993"), nil},
		{"float4", literals("'-0'", "'NaN'", "'1e-45'", "0.1"), nil},
		{"float8", literals("'-Infinity'", "'5e-324'", "0.30000000000000004"), nil},
		{"numeric(38,9)", literals("-0.000000001", "99999999999999999999999999999.999999999"), literals("'NaN'")},
		{"numeric(3,-2)", literals("99900", "-100"), nil},
		{"numeric", literals("19.99", "9007199254740993", "1::numeric / 3"), literals("'NaN'", "'Infinity'", "1e400", "1e-400")},
		{"numeric(50,2)", literals("0.1", "-7", "9007199254740993"), literals("1e40")},
		{"text", literals("''", `E'é😀 \\N\t\r\n'' '`), nil},
		{"varchar(3)", literals("'a  '", "'😀😀😀'"), nil},
		{"char(3)", literals("'a'", "''", "' b'"), nil},
		{"bpchar", literals("'a'"), literals("'a  '")},
		{`"char"`, literals("'a'", "''", `'\377'`), nil},
		{"name", literals("repeat('n', 63)"), nil},
		{"bytea", literals("''", `'\x00ff5c'`), nil},
		{"uuid", literals("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"), nil},
		{"json", literals(`'{"a": 1,  "a": 1.10}'`, "'null'"), nil},
		{"jsonb", literals(`'{"n": 123456789012345678901234.10}'`, "'null'"), nil},
		{"date", literals("'infinity'", "'4713-01-01 BC'", "'5874897-12-31'"), nil},
		{"time", literals("'24:00:00'", "'00:00:00.000001'"), nil},
		{"timetz", literals("'01:02:03.5+05:45'"), nil},
		{"timestamp", literals("'-infinity'", "'1969-12-31 23:59:59.999999'", "'0044-03-15 BC'"), literals("'294276-12-31'")},
		{"timestamptz(3)", literals("'infinity'", "'2024-10-27 02:30:00.123+02'"), nil},
		{"interval", literals("'1 month -31 days 25:00:00.000001'", "'-178000000 years'"), literals("'2562047788 hours'")},
		{"interval day to minute", literals("'1 day -00:01'"), nil},
		{"money", literals("'-92233720368547758.08'", "'0.01'"), nil},
		{"inet", literals("'10.0.0.1'", "'10.0.0.1/8'", "'::1'"), nil},
		{"varbit", literals("B''", "B'001'"), nil},
		{"point", literals("'(0.30000000000000004,-0)'"), nil},
		{"tstzrange", literals("'empty'", "'[2020-01-01 00:00:00.000001+01,)'"), nil},
		{"tsvector", literals("$$'a b':1A 'c''d'$$"), nil},
		{"mood", literals("'glad'", "''"), nil},
		{"pair", literals(`ROW(NULL, '')`, `ROW(0.30000000000000004, 'a,"b')`, "ROW(NULL, NULL)"), nil},
		{"int4[]", literals("'{}'", "'{1,NULL}'"), literals("'[0:1]={1,2}'", "'{{1},{2}}'")},
		{"text[][]", literals(`ARRAY[['NULL', NULL], ['\', '{,"']]`), literals("'[1:1][2:2]={{a}}'", "'{a}'")},
		{"numeric(5,2)[]", literals("'{1.5,NULL}'"), literals("'{1,NaN}'")},
		{"numeric[]", literals("'{0.1,9007199254740993.5}'"), literals("'{1,NaN}'")},
		{"char(2)[]", literals(`'{a,""}'`), nil},
		{"mood[]", literals(`'{glad,""}'`), literals("'[2:2]={glad}'")},
	},
	"mysql": {
		{"tinyint(1)", literals("0", "1", "5", "-1"), nil},
		{"tinyint", literals("-128", "127"), nil},
		{"smallint unsigned", literals("65535"), nil},
		{"mediumint", literals("-8388608"), nil},
		{"int(5) zerofill", literals("7", "4294967295"), nil},
		{"bigint", literals("-9223372036854775808", "9007199254740993"), nil},
		{"bigint unsigned", literals("18446744073709551615"), nil},
		{"bit(1)", literals("0", "1"), nil},
		{"bit(64)", literals("18446744073709551615", "48"), nil},
		{"year", literals("0", "1901", "2155"), nil},
		{"float", literals("0.1", "16777215", "-3.4e38"), nil},
		{"float(7,3)", literals("1.1", "-9999.999"), nil},
		{"double", literals("0.30000000000000004e0", "1.7976931348623157e308"), nil},
		{"decimal(38,9)", literals("-0.000000001", "99999999999999999999999999999.999999999"), nil},
		{"decimal(65,2)", literals("19.99", "123456789012345678901234"), literals("1e40")},
		{"date", literals("'0001-01-01'", "'9999-12-31'"), literals("'1990-05-00'", "'0000-00-00'", "'2023-02-30'", "'0000-01-01'")},
		{"datetime(6)", literals("'1969-12-31 23:59:59.999999'"), literals("'1990-00-01 10:00:00'")},
		{"timestamp(3) NULL", literals("'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999'"), literals("'0000-00-00'")},
		{"time(6)", literals("'-838:59:59'", "'-00:00:00.000001'", "'24:00:00'"), nil},
		{"char(3)", literals("''", "' a'"), nil},
		{"varchar(9)", literals("'a  '", `'😀\0\\'''`), nil},
		{"text CHARACTER SET latin1", literals("X'81E9FF'", "''"), nil},
		{"varchar(9) CHARACTER SET cp1250", literals("X'A3F3'"), literals("X'81'")},
		{"varchar(9) CHARACTER SET cp932", literals("X'82A0'"), literals("X'ED40'")},
		{"binary(3)", literals("X'00'", "X'FF2020'"), nil},
		{"blob", literals("''", "X'00FF5C'"), nil},
		{`enum('2', '1', 'it''s', '😀')`, literals("1", "2", "3", "4"), literals("0")},
		{"set('b', 'a', '1')", literals("0", "3", "4"), nil},
		{"json", literals(`'{"a": 1,  "a": 1.10}'`), nil},
		{"uuid", literals("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"), nil},
		{"inet6", literals("'::ffff:10.0.0.1'"), nil},
		{"geometry", literals("ST_GeomFromText('POINT(0.1 2)', 4326)"), nil},
	},
	"sqlite": {
		{"INTEGER", literals("-9223372036854775807 - 1", "9007199254740993"), literals("'abc'", "1.5", "''")},
		{"REAL", literals("0.30000000000000004", "9e999", "5"), literals("'abc'")},
		{"NUMERIC", literals("1.5", "7", "9007199254740993"), literals("''")},
		{"DECIMAL(10,2)", literals("19.99", "-3", "0.07"), literals("2.999")},
		{"DECIMAL(30,4)", literals("9007199254740993", "0.1"), literals("0.00001")},
		{"BOOLEAN", literals("0", "1"), literals("5", "'t'")},
		{"TEXT", literals("''", "'007'", "'a' || char(0) || '😀 '"), literals("X'00'", "CAST(X'FF' AS TEXT)")},
		{"VARCHAR(2) COLLATE NOCASE", literals("'Longer'"), nil},
		{"BLOB", literals("X''", "X'00FF'"), literals("'text'", "1")},
		{"DATE", literals("'0001-01-01'", "'9999-12-31'"), literals("'2024-01-02 10:30:00'", "'2024-01-02T00:00'", "20240102")},
		{"DATETIME", literals("'2024-01-02 10:30:00'", "'1969-12-31 23:59:59.999999'"),
			literals("'2024-01-02T10:30:00'", "'2024-01-02 10:30:00.1234567'", "'2024-01-02 10:30:00+02:00'", "1700000000")},
		{"TIMESTAMPTZ", literals("'2024-01-02 10:30:00+00:00'"), literals("'2024-01-02 10:30:00+02:00'")},
		{"", literals("'007'", "''"), literals("7", "1.5", "X'00'")},
		{"STRING", literals("'abc'", "7", "1.5"), literals("X'00'")},
	},
}

// tie is something attached to the table t, and the writes that it rules out.
type tie struct {
	// column is one more of both t and src.
	column string
	// inside and after go into and behind t's list of columns, and then runs once it has its rows.
	inside, after, then string
	refuses             verb
	mention             string
}

const (
	childOf    = "CREATE TABLE child (id int, k int, FOREIGN KEY (id) REFERENCES t (id)"
	childRows  = "); INSERT INTO child SELECT id, k FROM t"
	primaryKey = ", PRIMARY KEY (id)"
	audited    = "INSERT INTO audit VALUES (OLD.id, OLD.k)"
)

var commonTies = []tie{
	{},
	{then: "CREATE INDEX by_k ON t (k)"},
	{inside: primaryKey, refuses: replaces, mention: "constraint"},
	{inside: ", CHECK (id > 0)", refuses: replaces, mention: "constraint"},
	{column: ", needed int DEFAULT 1 NOT NULL", refuses: replaces, mention: `"needed"`},
	{then: "CREATE UNIQUE INDEX once ON t (id)", refuses: replaces, mention: "once"},
	{inside: ", FOREIGN KEY (k) REFERENCES kinds (k) ON DELETE CASCADE", refuses: replaces, mention: "constraint"},
	{inside: primaryKey, then: childOf + ")", refuses: replaces | drops, mention: "child"},
	{inside: primaryKey, then: childOf + " ON DELETE CASCADE" + childRows, refuses: overwrites | replaces | drops, mention: "child"},
	{inside: primaryKey, then: childOf + " ON DELETE SET NULL" + childRows, refuses: overwrites | replaces | drops, mention: "child"},
	{column: ", boss int", inside: primaryKey + ", FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE", refuses: overwritesPart | replaces, mention: "its"},
}

const (
	partitioned = " PARTITION BY LIST (k); CREATE TABLE t_part1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t_part2 PARTITION OF t DEFAULT"
	auditor     = "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + audited + "; RETURN OLD; END';"
)

var ownTies = map[string][]tie{
	"postgres": {
		{then: "CREATE TABLE child (extra text) INHERITS (t); INSERT INTO child (id, k, extra) VALUES (99, 1, 'x')",
			refuses: overwrites | replaces | drops, mention: "child"},
		{then: "CREATE TABLE child (id int, k int); ALTER TABLE t INHERIT child", refuses: replaces, mention: "child"},
		{after: partitioned, refuses: replaces, mention: "partitions"},
		{then: "CREATE TABLE child (LIKE t) PARTITION BY LIST (k); ALTER TABLE child ATTACH PARTITION t DEFAULT", refuses: replaces, mention: "child"},
		{after: partitioned, then: "ALTER TABLE t_part1 ADD UNIQUE (id); CREATE TABLE child (id int REFERENCES t_part1 (id) ON DELETE CASCADE, k int);" +
			"INSERT INTO child SELECT id, k FROM t_part1", refuses: overwrites | replaces | drops, mention: "child"},
		{then: auditor + "CREATE TRIGGER noted AFTER DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()", refuses: overwrites | replaces, mention: "noted"},
		{after: partitioned, then: auditor + "CREATE TRIGGER noted AFTER DELETE ON t_part1 FOR EACH ROW EXECUTE FUNCTION note()",
			refuses: overwrites | replaces, mention: "its"},
		{then: auditor + "CREATE TABLE child (LIKE t) PARTITION BY LIST (k); ALTER TABLE child ATTACH PARTITION t DEFAULT;" +
			"CREATE CONSTRAINT TRIGGER noted AFTER DELETE ON child FOR EACH ROW EXECUTE FUNCTION note()", refuses: overwrites | replaces, mention: "it"},
		{then: auditor + "CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note()", refuses: replaces, mention: "noted"},
		{then: "CREATE RULE noted AS ON DELETE TO t DO ALSO " + audited, refuses: overwrites | replaces, mention: "noted"},
		{then: "ALTER TABLE t ENABLE ROW LEVEL SECURITY", refuses: replaces, mention: "row security"},
		{column: ", size positive", refuses: replaces, mention: "constraint"},
	},
	"mysql": {
		{after: " PARTITION BY HASH (id) PARTITIONS 2", refuses: replaces, mention: "partitions"},
		{after: " WITH SYSTEM VERSIONING", refuses: replaces, mention: "system versioned"},
		{then: "CREATE TRIGGER noted AFTER DELETE ON t FOR EACH ROW " + audited, refuses: overwrites | replaces, mention: "noted"},
		{then: "CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW " + audited, refuses: replaces, mention: "noted"},
	},
	"sqlite": {
		{inside: primaryKey, after: " WITHOUT ROWID", refuses: replaces, mention: "constraint"},
		{column: `, "check" int DEFAULT (length('CHECK')) /* CHECK */`},
		{then: "CREATE TRIGGER noted /* INSERT */ AFTER DELETE ON T BEGIN " + audited + "; END", refuses: overwrites | replaces, mention: "noted"},
		{then: "CREATE TRIGGER noted AFTER UPDATE ON t BEGIN DELETE FROM audit; END", refuses: replaces, mention: "noted"},
	},
}
