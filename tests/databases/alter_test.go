package databases_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

func TestCreateTableKeepsConstraints(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int)")
		w.write(`CREATE OR REPLACE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR UNIQUE, note VARCHAR NOT NULL DEFAULT 'it''s \ é', share DOUBLE DEFAULT -0.1,
			price DECIMAL(9,2) DEFAULT 1.5, ok BOOLEAN DEFAULT true, day DATE DEFAULT '2020-01-02', made TIMESTAMPTZ DEFAULT now(), today DATE DEFAULT current_date,
			a VARCHAR, b BLOB, UNIQUE (a, b, id))`, 0)
		w.write("INSERT INTO t (id, name) VALUES (1, 'a'), (2, 'A'), (3, 'a '), (4, NULL), (5, NULL)", 5)
		for _, broken := range []string{"(id) VALUES (1)", "(id) VALUES (NULL)", "(name) VALUES ('b')", "(id, name) VALUES (6, 'a')", "(id, note) VALUES (6, NULL)"} {
			w.refuses("INSERT INTO t "+broken, codes.InvalidArgument, "")
		}
		w.holds("SELECT note, share FROM t WHERE id = 1 AND ok AND price = 1.5 AND day = '2020-01-02'", `it's \ é,-0.1`)
		w.reads("SELECT count(*) FROM t WHERE abs(epoch(now()) - epoch(made)) < 600 AND today = (made AT TIME ZONE 'UTC')::DATE", "5")
		w.write("INSERT INTO t (id, name) VALUES (9, 'a ') ON CONFLICT (name) DO UPDATE SET note = 'met'", 1)
		w.holds("SELECT id FROM t WHERE note = 'met'", "3")
	})
}

func TestAlterTable(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int, a int, b int, own int); CREATE UNIQUE INDEX pair ON t (a, b); INSERT INTO t VALUES (1, 2, 3, 4); CREATE TABLE taken (id int)")
		w.write("ALTER TABLE t ADD COLUMN note VARCHAR DEFAULT '😀'", 0)
		w.write("ALTER TABLE t ADD COLUMN share DOUBLE DEFAULT 0.25", 0)
		w.refuses("ALTER TABLE t ADD COLUMN needed INT NOT NULL", codes.InvalidArgument, "DEFAULT")
		w.refuses("ALTER TABLE t DROP COLUMN b", codes.FailedPrecondition, "pair")
		w.write("ALTER TABLE t DROP COLUMN own", 0)
		w.write(`ALTER TABLE t RENAME COLUMN b TO "it's ""b"""`, 0)
		w.refuses("ALTER TABLE t RENAME TO TAKEN", codes.AlreadyExists, "TAKEN")
		w.refuses("ALTER TABLE t RENAME TO _flightgate_streams", codes.PermissionDenied, "streams")
		w.write("ALTER TABLE t RENAME TO T", 0)
		w.write("ALTER TABLE T RENAME TO u", 0)
		w.holds("SELECT * FROM u", "1,2,3,😀,0.25")
		w.reads(`SELECT "it's ""b""" FROM u`, "3")
		w.refuses("INSERT INTO u SELECT * FROM u", codes.InvalidArgument, "")
		w.direct("CREATE VIEW v AS SELECT id FROM u")
		w.refuses("ALTER TABLE u DROP COLUMN id", codes.FailedPrecondition, "view")
		w.holds("SELECT * FROM v", "1")
	})
}

func TestDropColumnTakesOnlyItsOwnAlong(t *testing.T) {
	eachServer(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int, code int UNIQUE, low int, high int, base int, twice int GENERATED ALWAYS AS (base * 2) STORED, CONSTRAINT ordered CHECK (low < high))`)
		w.write("ALTER TABLE t DROP COLUMN code", 0)
		w.refuses("ALTER TABLE t DROP COLUMN low", codes.FailedPrecondition, "low")
		w.refuses("ALTER TABLE t DROP COLUMN base", codes.FailedPrecondition, "base")
		w.write("ALTER TABLE t DROP COLUMN twice", 0)
		if w.kind == "mysql" {
			w.direct("CREATE TRIGGER numbered BEFORE INSERT ON t FOR EACH ROW SET NEW.id = 1")
			w.refuses("ALTER TABLE t RENAME COLUMN id TO k", codes.FailedPrecondition, "numbered")
		} else {
			w.direct("CREATE INDEX sparse ON t (base) WHERE id > 0")
			w.refuses("ALTER TABLE t DROP COLUMN id", codes.FailedPrecondition, "sparse")
			w.direct("CREATE TABLE heir () INHERITS (t)")
			w.refuses("ALTER TABLE t DROP COLUMN base", codes.FailedPrecondition, "heir")
		}
		w.write("INSERT INTO t VALUES (1, 2, 3, 4)", 1)
	})
}

func TestRenameKeepsBatchesAndTypes(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id bigint, label text)")
		harness.Must(t, w.putBatch("a", 4, `[{"id": 1}]`))
		w.write("ALTER TABLE t RENAME TO sink", 0)
		w.holds("SELECT table_name, batch_id, row_count FROM _flightgate_streams ORDER BY 1", "sink,4,1;t,4,1")

		w.fillPastSample(unsized[w.kind], "1", "0.1234567890123")
		_, _ = w.read("SELECT v FROM t", nil) // which widens the type
		w.write("ALTER TABLE t RENAME COLUMN v TO price", 0)
		w.write("ALTER TABLE t RENAME TO u", 0)
		w.reads("SELECT price::VARCHAR FROM u WHERE id = 3001", "0.1234567890123")

		w.write("ALTER TABLE u RENAME TO t", 0)
		w.withTypes("price VARCHAR").refuses("ALTER TABLE t DROP COLUMN price", codes.FailedPrecondition, "configuration")
	})
}

func TestSchemas(t *testing.T) {
	eachServer(t, func(_ *testing.T, w *writable) {
		schema := w.server.Name + "_made"
		in := func(statement string) string { return strings.ReplaceAll(statement, "@", schema) }
		w.write(in("CREATE SCHEMA @"), 0)
		w.refuses(in("CREATE SCHEMA @"), codes.AlreadyExists, schema)
		w.write("CREATE TABLE "+strings.ToUpper(schema)+".parent (id INT PRIMARY KEY)", 0)
		w.direct(in("CREATE TABLE @.child (id int, FOREIGN KEY (id) REFERENCES @.parent (id)); INSERT INTO @.parent VALUES (1)"))
		w.refuses(in("DROP SCHEMA @"), codes.FailedPrecondition, "CASCADE")
		for _, obstacle := range [][2]string{
			{"CREATE TABLE outsider (id int, FOREIGN KEY (id) REFERENCES @.parent (id))", "DROP TABLE outsider"},
			{map[string]string{"postgres": "CREATE PROCEDURE @.p() LANGUAGE sql AS ''", "mysql": "CREATE PROCEDURE @.p() DO 0"}[w.kind], "DROP PROCEDURE @.p"},
		} {
			w.direct(in(obstacle[0]))
			w.refuses(in("DROP SCHEMA @ CASCADE"), codes.FailedPrecondition, schema)
			w.holds(in("SELECT id FROM @.parent UNION ALL SELECT id FROM @.child"), "1")
			w.direct(in(obstacle[1]))
		}
		w.write(in("DROP SCHEMA @ CASCADE"), 0)
		w.holds(in("SELECT count(*) FROM information_schema.schemata WHERE schema_name = '@'"), "0")
	})
	newWritable(t, "sqlite").refuses("CREATE SCHEMA other", codes.Unimplemented, "main")
}
