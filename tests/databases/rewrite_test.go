package databases_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

func TestRewriteDeletesNoRowForAValueThatItMisreads(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		for _, c := range map[string][]struct{ declared, plain, lossy, keeps string }{
			"postgres": {{"bpchar", "'a'", "'b '", "v <> 'b'"}},
			"mysql":    {{"date", "'2000-01-01'", "'0000-00-00'", "v IS NOT NULL"}},
			"sqlite":   {{"integer", "1", "''", "v IS NOT NULL"}},
		}[w.kind] {
			w.direct("DROP VIEW IF EXISTS seen; DROP TABLE IF EXISTS t; CREATE TABLE t (k int, v " + c.declared + ");" +
				"INSERT INTO t VALUES (1, " + c.plain + "), (2, " + c.lossy + "); CREATE VIEW seen AS SELECT * FROM t")
			for _, start := range []string{
				"INSERT OVERWRITE t SELECT * FROM t WHERE ", "INSERT OVERWRITE t SELECT * FROM seen WHERE ",
				"CREATE OR REPLACE TABLE t AS SELECT k FROM t WHERE ", "INSERT OVERWRITE t PARTITION (k = 2) SELECT v FROM t WHERE k = 2 AND ",
			} {
				w.refuses(start+c.keeps, codes.FailedPrecondition, `"v"`)
			}
			w.write("INSERT OVERWRITE t PARTITION (k = 1) SELECT v FROM t WHERE k = 1 AND "+c.keeps, 1)
			w.holds("SELECT k FROM t WHERE v = "+c.lossy, "2")
			w.write("INSERT OVERWRITE t SELECT * FROM t WHERE k <> 2", 1)
		}
	})
}

func TestRewriteRunsNoInsertTriggerOnItsOwnRows(t *testing.T) {
	eachVersion(t, func(_ *testing.T, w *writable) {
		const add = "UPDATE total SET n = n + NEW.id"
		w.direct(`CREATE TABLE t (id int); CREATE TABLE total (n int); INSERT INTO total VALUES (0); CREATE TABLE src (id int); INSERT INTO src VALUES (5);
			CREATE VIEW own AS SELECT * FROM t; CREATE VIEW other AS SELECT * FROM src;` + map[string]string{
			"postgres": "CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + add + "; RETURN NEW; END';" +
				"CREATE TRIGGER tallied AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION tally()",
			"mysql":  "CREATE TRIGGER tallied AFTER INSERT ON t FOR EACH ROW " + add,
			"sqlite": "CREATE TRIGGER tallied AFTER INSERT ON t BEGIN " + add + "; END",
		}[w.kind])
		w.write("INSERT OVERWRITE t SELECT * FROM other", 1)
		for _, rest := range []string{"FROM t", "FROM own", "PARTITION (id) FROM other UNION FROM t"} {
			w.refuses("INSERT OVERWRITE t "+rest, codes.FailedPrecondition, "tallied")
		}
		w.holds("SELECT * FROM t, total", "5,5")
	})
}

func TestReplaceKeepsATableInItsPublication(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int); CREATE PUBLICATION feed FOR TABLE t")
		w.refuses("CREATE OR REPLACE TABLE t AS SELECT 1 AS id", codes.FailedPrecondition, "feed")
		w.holds("SELECT tablename FROM pg_publication_tables", "t")
	}, "postgres", "postgres18")
}

// The gateway's SQLite has the module fts5, and lacks fts4.
func TestWriteKeepsSQLitesVirtualTablesWhole(t *testing.T) {
	w := newWritable(t, "sqlite")
	w.direct(`CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words (rowid, body) VALUES (7, 'pear');
		CREATE VIRTUAL TABLE older USING fts4(body); INSERT INTO older VALUES ('plum'); CREATE TABLE words_log (id int)`)
	for _, statement := range []string{
		"INSERT OVERWRITE words FROM words", "CREATE OR REPLACE TABLE words AS FROM words",
		"DROP TABLE words_data", "INSERT INTO words_config VALUES ('a', 'b')", "INSERT OVERWRITE words_content FROM words_content LIMIT 0",
		"DROP TABLE older_segdir",
	} {
		w.refuses(statement, codes.FailedPrecondition, "virtual table")
	}
	w.write("INSERT INTO words VALUES ('fig')", 1)
	w.write("INSERT OVERWRITE words_log VALUES (1)", 1)
	w.holds("SELECT rowid FROM words('pear OR fig') UNION ALL SELECT rowid FROM older WHERE body MATCH 'plum'", "7;8;1")
	w.write("DROP TABLE words", 0)
}

func TestRewriteOutlastsAWaitForAnotherTable(t *testing.T) {
	t.Parallel()
	w := newWritable(t, "mysql")
	w.direct("CREATE TABLE t (id int); CREATE TABLE other (id int); INSERT INTO other VALUES (1)")
	w = w.through(w.server.URL, jdbc.Options{})
	writer, err := w.begin(true)
	harness.Must(t, err)
	locker, err := w.server.DB.Conn(t.Context())
	harness.Must(t, err)
	defer func() { harness.Must(t, locker.Close()) }()
	pgExpect(t, w.Gateway, "SELECT id FROM other", "[[1]]")
	_, err = locker.ExecContext(t.Context(), "LOCK TABLES other WRITE")
	harness.Must(t, err)
	unlocked := make(chan error, 1)
	time.AfterFunc(2500*time.Millisecond, func() { // by when the write has looked twice
		_, err := locker.ExecContext(t.Context(), "UNLOCK TABLES")
		unlocked <- err
	})
	pgExpect(t, w.Gateway, "SELECT id FROM other", "[[1]]")
	harness.Must(t, <-unlocked)
	harness.Must(t, writer.Commit())
}

func TestOverwriteFromAViewOfOtherTablesIsNoRewrite(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		lossy := map[string][2]string{"postgres": {"bpchar", "'a '"}, "mysql": {"date", "'0000-00-00'"}, "sqlite": {"integer", "''"}}[w.kind]
		w.direct("CREATE TABLE t (v " + lossy[0] + "); CREATE TABLE src (v " + lossy[0] + "); CREATE VIEW other AS SELECT * FROM src;" +
			"INSERT INTO src VALUES (" + lossy[1] + "); INSERT INTO t SELECT * FROM src")
		w.write("INSERT OVERWRITE t FROM other", 1)
	})
}

func TestOverwriteFromANamesakeInAnotherDatabaseIsNoRewrite(t *testing.T) {
	eachOf(t, func(t *testing.T, w *writable) {
		other := newWritable(t, w.kind)
		lossy := map[string][2]string{"postgres": {"bpchar", "'a '"}, "sqlite": {"datetime", "'2024-01-02T10:00:00'"}}[w.kind]
		for _, each := range []*writable{w, other} {
			each.direct("CREATE TABLE t (v " + lossy[0] + "); INSERT INTO t VALUES (" + lossy[1] + ")")
		}
		url := "sqlite:" + w.path
		if w.server != nil {
			url = w.server.URL
		}
		for source, isRefused := range map[pushdown.Source]bool{other.source: false, w.through(url, jdbc.Options{}).source: true} {
			read, err := source.Table(t.Context(), sinkTable)
			harness.Must(t, err)
			writer, err := w.begin(false)
			harness.Must(t, err)
			if err := writer.(pushdown.Rewriter).BeforeRead([]pushdown.Scan{read.Scan()}); (err != nil) != isRefused {
				t.Errorf("got %v, want a refusal: %v", err, isRefused)
			}
			harness.Must(t, writer.Close())
		}
	}, "postgres", "sqlite")
}

func TestWriteNamesAForeignPartition(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE FOREIGN DATA WRAPPER far; CREATE SERVER away FOREIGN DATA WRAPPER far; CREATE TABLE t (k int) PARTITION BY LIST (k);
		CREATE TABLE near PARTITION OF t FOR VALUES IN (1); CREATE FOREIGN TABLE remote PARTITION OF t DEFAULT SERVER away`)
	w.refuses("INSERT OVERWRITE t VALUES (1)", codes.FailedPrecondition, `"remote"`)
	w.refuses("INSERT OVERWRITE remote VALUES (2)", codes.InvalidArgument, "is a view or a foreign table")
	w.write("INSERT OVERWRITE near VALUES (1)", 1)
}

func TestOverwriteTellsAHiddenKeyFromTheTablesOwn(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct("CREATE TABLE t (id int PRIMARY KEY, k int, FOREIGN KEY (k) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO t VALUES (1, NULL), (2, 1)")
	clerk := w.as("GRANT SELECT ON " + w.server.Name + ".* TO @; GRANT INSERT, DELETE ON t TO @")
	mark := w.server.Mark()
	clerk.write("INSERT OVERWRITE t FROM t ORDER BY id", 2)
	if count := strings.Count(w.server.LogSince(mark), "DELETE FROM `"+w.server.Name+"`.`t` WHERE 1 = 1"); count != 1 {
		t.Errorf("the rows were deleted %d times", count)
	}
	clerk.refuses("INSERT OVERWRITE t PARTITION (id = 1) VALUES (NULL)", codes.FailedPrecondition, "to itself")
	w.direct(childOf + " ON DELETE CASCADE" + childRows)
	clerk.refuses("INSERT OVERWRITE t FROM t WHERE id = 1", codes.FailedPrecondition, "not shown")
	w.holds("SELECT id FROM t JOIN child USING (id) ORDER BY id", "1;2")
}

func TestYearAsTextKeepsItsValue(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct("CREATE TABLE t (v year); INSERT INTO t VALUES (0), (2000)")
	typed := w.withTypes("v VARCHAR")
	typed.reads("SELECT v FROM t ORDER BY v", "0000;2000")
	typed.write("INSERT OVERWRITE t FROM t", 2)
	for _, short := range []string{"0", "24", "0024"} {
		typed.refuses("INSERT INTO t VALUES ('"+short+"')", codes.OutOfRange, "four digits")
	}
	w.holds("SELECT v + 0 FROM t ORDER BY v", "0;2000")
}

func TestReplaceFromItselfKeepsItsColumns(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		c := map[string]struct{ columns, row, asText, definition, values string }{
			"postgres": {
				`a int, "A" int, n numeric, e citext, l level, m money, at timestamp(0), b bytea, list int[], price money, o oid, c char(3), x xml`,
				`1, 2, 'NaN', 'Ann', 'high', 9.5, '2020-01-01 10:00', '\x00ff', '[0:1]={1,2}', 10.25, 7, 'a', '<a/>'`,
				"n e l m at b list",
				"SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum",
				"SELECT t::text FROM t",
			},
			"mysql": {
				"y year, day date, n decimal(65,30), l enum('2','1'), plain year, bits bit(8), flag bit(1), m mediumint, at datetime, s timestamp NULL, c char(3) CHARACTER SET latin1",
				"0, '2020-01-02', 1.5, '1', 0, 49, 1, 7, '2020-01-01 10:00:00', '2020-01-01 10:00:00', 'é'",
				"y day n l",
				"SELECT column_name, column_type, collation_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 't' ORDER BY ordinal_position",
				"SELECT *, hex(c) FROM t",
			},
			"sqlite": {
				"r REAL, n INTEGER, anything, at DATETIME, c NCHAR(3)", "0.5, 7, 9, '2020-01-01 10:00:00', 'a'", "r n",
				"SELECT name, type FROM pragma_table_info('t')", "SELECT *, typeof(r), typeof(n), typeof(anything) FROM t",
			},
		}[w.kind]
		if w.kind == "postgres" {
			w.direct(postgresTypes)
		}
		w.direct("CREATE TABLE t (" + c.columns + ", short varchar(3)); INSERT INTO t VALUES (" + c.row + ", 'abc')")
		definition, values := w.stored(c.definition), w.stored(c.values)
		typed := w.withTypes(strings.ReplaceAll(`"`+c.asText, " ", `" VARCHAR, "`) + `" VARCHAR`)
		typed.write("CREATE OR REPLACE TABLE t AS FROM t", 1)
		if w.kind != "sqlite" { // which enforces no length
			if _, err := typed.try("CREATE OR REPLACE TABLE t AS SELECT short || 'd' AS short FROM t"); !strings.Contains(fmt.Sprint(err), "keeps its columns' types") {
				w.t.Errorf("longer text: got %v", err)
			}
		}
		w.holds(c.definition, definition)
		w.holds(c.values, values)
	})
}
