package databases_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// as serves the database through a new account, which @ stands for in the grants.
func (w *writable) as(grants string) *writable {
	name := "clerk_" + w.server.Name
	account, create := name, "CREATE USER @ PASSWORD 'secret';"
	if w.kind == "mysql" {
		account, create = name+"@'127.0.0.1'", "CREATE USER @ IDENTIFIED BY 'secret';"
	}
	w.direct(strings.ReplaceAll(create+grants, "@", account))
	address, err := url.Parse(w.server.URL)
	harness.Must(w.t, err)
	address.User = url.UserPassword(name, "secret")
	return w.through(address.String(), jdbc.Options{})
}

// begin starts an overwrite, and has it lock the table t as if its query read that.
func (w *writable) begin(rereads bool) (pushdown.Writer, error) {
	table, err := w.source.Table(w.t.Context(), sinkTable)
	harness.Must(w.t, err)
	write := pushdown.Write{Table: sinkTable, Mode: pushdown.Overwrite, Schema: table.Schema(), Seen: table}
	writer, err := w.source.(pushdown.Writable).BeginWrite(w.t.Context(), write, pushdown.ReadOptions{})
	harness.Must(w.t, err)
	w.t.Cleanup(func() { harness.Must(w.t, writer.Close()) })
	if rereads {
		err = writer.(pushdown.Rewriter).BeforeRead([]pushdown.Scan{table.Scan()})
	}
	return writer, err
}

func TestWriteDescribesItsTableAfresh(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
		want := "1"
		for i, statement := range []string{"INSERT OVERWRITE t SELECT * FROM t", "CREATE OR REPLACE TABLE t AS SELECT * FROM t"} {
			pgExpect(t, w.Gateway, "SELECT id FROM t", "[[1]]")
			w.direct(fmt.Sprintf("ALTER TABLE t ADD w%[1]d int; UPDATE t SET w%[1]d = 7", i))
			w.write(statement, 1)
			want += ",7"
			w.holds("SELECT * FROM t", want)
		}
	})
}

func TestWriteChecksItsTableUnderTheLock(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		for _, c := range []struct {
			meanwhile string
			code      pushdown.Code
		}{
			{"ALTER TABLE t ADD w int DEFAULT 7", pushdown.Aborted},
			{childOf + " ON DELETE CASCADE); INSERT INTO child VALUES (1, 2)", pushdown.FailedPrecondition},
		} {
			writer, err := w.begin(false)
			harness.Must(t, err)
			w.direct(c.meanwhile)
			if err := writer.Commit(); err == nil || pushdown.CodeOf(err) != c.code {
				t.Errorf("after %s: got %v, want %v", c.meanwhile, err, c.code)
			}
		}
		w.holds("SELECT * FROM t, child", "1,7,1,2")
	})
}

// The rewrite's query would wait for the ALTER, which waits for the rewrite's lock.
func TestRewriteGivesWayToAnAlter(t *testing.T) {
	eachOf(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
		writer, err := w.begin(true)
		harness.Must(t, err)
		altered := make(chan error, 1)
		go func() {
			_, err := w.server.DB.Exec("ALTER TABLE t ADD w int DEFAULT 7")
			altered <- err
		}()
		for waiting := map[string]string{
			"postgres": "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 't'::regclass",
			"mysql":    "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for table%'",
		}[w.kind]; w.stored(waiting) == "0" && len(altered) == 0; {
			time.Sleep(5 * time.Millisecond)
		}
		pgExpect(t, w.Gateway, "SELECT id FROM t", "[[1]]")
		harness.Must(t, <-altered)
		if err := writer.Commit(); err == nil || pushdown.CodeOf(err) != pushdown.Aborted {
			t.Errorf("got %v", err)
		}
		w.holds("SELECT * FROM t", "1,7")
	}, "postgres", "mysql")
}

func TestRewriteKnowsItsTableByOtherNames(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		lossy := map[string][2]string{"postgres": {"bpchar", "'a '"}, "mysql": {"date", "'0000-00-00'"}, "sqlite": {"integer", "''"}}[w.kind]
		w.direct("CREATE TABLE t (id int, odd " + lossy[0] + "); INSERT INTO t VALUES (1, " + lossy[1] + "); CREATE VIEW v AS SELECT * FROM t")
		for _, statement := range []string{
			"INSERT OVERWRITE t SELECT * FROM v", "INSERT OVERWRITE t SELECT id, max(odd) FROM t GROUP BY id", "CREATE OR REPLACE TABLE t AS FROM T",
		} {
			w.refuses(statement, codes.FailedPrecondition, `"odd"`)
		}
		w.holds("SELECT id FROM t WHERE odd = "+lossy[1], "1")
	})
}

func TestRewriteReadsInParts(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.write("CREATE TABLE t AS SELECT i AS id FROM range(1000) r(i)", 1000)
		w = w.through(w.server.URL, jdbc.Options{Tables: map[string]jdbc.TableOptions{"t": {PartitionColumn: "id", Partitions: 4}}})
		w.write("INSERT OVERWRITE t SELECT id + 1 FROM t", 1000)
		w.write("CREATE OR REPLACE TABLE t AS SELECT id + 1 AS id FROM t", 1000)
		w.holds("SELECT count(*), sum(id) FROM t", "1000,501500")
	}, "postgres", "mysql")
}

func TestOverwriteChoosesPartitionsByStoredValues(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		c := map[string]struct{ declared, stored, named string }{
			"postgres": {"numeric", "9007199254740993", "9007199254740992"},
			"mysql":    {"tinyint(1)", "5", "true"},
			"sqlite":   {"date", "'2024-01-02 10:30:00'", "'2024-01-02'"},
		}[w.kind]
		w.direct("CREATE TABLE t (id int, k " + c.declared + ", code char(3)); INSERT INTO t VALUES (1, " + c.stored + ", 'a')")
		if overwrite := "INSERT OVERWRITE t PARTITION (k = " + c.named + ") VALUES (2, 'b')"; w.server == nil {
			w.refuses(overwrite, codes.FailedPrecondition, `"k"`)
		} else {
			w.write(overwrite, 1)
			// The database would file this row under 'a'.
			w.refuses("INSERT OVERWRITE t PARTITION (code = 'a ') VALUES (2, NULL)", codes.InvalidArgument, "code")
		}
		w.holds("SELECT id FROM t WHERE code = 'a'", "1")
	})
}

func TestInsertRunsTriggersAndRefusesGeneratedColumns(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int, twice int GENERATED ALWAYS AS (id * 2) STORED); CREATE TABLE latest (slot int PRIMARY KEY, id int);` +
			map[string]string{
				"postgres": `CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
					'BEGIN INSERT INTO latest VALUES (0, NEW.id) ON CONFLICT (slot) DO UPDATE SET id = NEW.id; RETURN NEW; END';
					CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note()`,
				"mysql":  "CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW REPLACE INTO latest VALUES (0, NEW.id)",
				"sqlite": "CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT OR REPLACE INTO latest VALUES (0, NEW.id); END",
			}[w.kind])
		w.write("INSERT INTO t (id) VALUES (1), (2)", 2)
		if _, err := w.try("INSERT INTO t VALUES (3, 7)"); !strings.Contains(fmt.Sprint(err), "twice") {
			t.Errorf("got %v", err)
		}
		w.holds("SELECT t.*, latest.id FROM t, latest ORDER BY 1", "1,2,2;2,4,2")
	})
}

func TestInsertObeysPostgresIdentitiesAndRules(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, label text); CREATE TABLE loose (id int GENERATED BY DEFAULT AS IDENTITY);
			CREATE TABLE front (id int, label text DEFAULT 'none'); CREATE TABLE back (LIKE front);
			CREATE RULE onward AS ON INSERT TO front WHERE NEW.id > 1 DO INSTEAD INSERT INTO back VALUES (NEW.*)`)
		w.refuses("INSERT INTO t VALUES (7, 'a')", codes.InvalidArgument, `"id"`)
		w.write("INSERT INTO t (label) VALUES ('b')", 1)
		w.write("INSERT INTO loose VALUES (7)", 1)
		w.write("INSERT INTO front (id) VALUES (1), (2)", 2)
		w.refuses("INSERT OVERWRITE front SELECT * FROM front", codes.FailedPrecondition, "onward")
		w.holds("SELECT * FROM t, loose, front, back", "1,b,7,1,none,2,none")
	}, "postgres", "postgres18")
}

func TestWriteUnderPostgresRowSecurity(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int); INSERT INTO t VALUES (1), (-1);
			ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY positive ON t USING (id > 0)`)
		clerk := w.as("ALTER TABLE t OWNER TO @; GRANT CREATE ON SCHEMA public TO @")
		clerk.write("INSERT INTO t VALUES (2)", 1)
		clerk.refuses("INSERT INTO t VALUES (-2)", codes.PermissionDenied, "row-level security")
		for _, statement := range []string{"INSERT OVERWRITE t SELECT * FROM t", "CREATE OR REPLACE TABLE t AS FROM t", "DROP TABLE t"} {
			clerk.refuses(statement, codes.FailedPrecondition, "row security")
		}
		w.holds("SELECT id FROM t ORDER BY id", "-1;1;2")
	}, "postgres", "postgres18")
}

func TestOverwriteKeepsColumnsThatItMayNotRead(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int, secret int); INSERT INTO t VALUES (1, 7)")
		clerk := w.as(map[string]string{
			"postgres": "GRANT SELECT (id), INSERT, DELETE ON t TO @",
			"mysql":    "GRANT SELECT (id), INSERT (id), DELETE ON t TO @",
		}[w.kind])
		clerk.refuses("INSERT OVERWRITE t (id) SELECT id FROM t", codes.FailedPrecondition, "may not read")
		clerk.write("INSERT INTO t (id) VALUES (2)", 1)
		w.holds("SELECT * FROM t ORDER BY id", "1,7;2,NULL")
	}, "postgres", "mysql")
}

// MariaDB does not list the keys of a table that the account has no privilege for.
func TestOverwriteReachesNoTableHiddenFromMySQLsAccount(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct(`CREATE TABLE t (id int PRIMARY KEY, k int); INSERT INTO t VALUES (1, 1), (2, 2); CREATE TABLE audit (id int, k int);` +
		childOf + " ON DELETE CASCADE" + childRows + `; CREATE TABLE watched (id int, k int); INSERT INTO watched VALUES (1, 1);
		CREATE TRIGGER noted AFTER DELETE ON watched FOR EACH ROW ` + audited)
	clerk := w.as("GRANT SELECT, INSERT, DELETE ON t TO @; GRANT SELECT, INSERT, DELETE ON watched TO @")
	clerk.refuses("INSERT OVERWRITE t SELECT * FROM t WHERE id = 1", codes.FailedPrecondition, "not shown")
	w.direct("ALTER TABLE child DROP FOREIGN KEY child_ibfk_1; ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES t (id) ON DELETE SET NULL")
	clerk.refuses("INSERT OVERWRITE t VALUES (1, 1)", codes.FailedPrecondition, "not shown")
	// Keys without an action, and the table's own, are no obstacle.
	w.direct(`CREATE TABLE plain (id int PRIMARY KEY, k int, FOREIGN KEY (k) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO plain VALUES (1, 1);
		CREATE TABLE strict (id int, FOREIGN KEY (id) REFERENCES plain (id) ON UPDATE CASCADE);
		GRANT SELECT, INSERT, DELETE ON plain TO clerk_` + w.server.Name + "@'127.0.0.1'")
	clerk.write("INSERT OVERWRITE plain SELECT id + 1, k FROM plain", 1)
	clerk.refuses("INSERT OVERWRITE watched SELECT * FROM watched", codes.FailedPrecondition, `trigger "noted"`)
	w.direct("DROP TABLE strict, plain; GRANT REFERENCES ON *.* TO clerk_" + w.server.Name + "@'127.0.0.1'")
	clerk.refuses("INSERT OVERWRITE t SELECT * FROM t", codes.FailedPrecondition, "child")
	w.holds("SELECT t.*, child.k FROM t JOIN child USING (id) ORDER BY id", "1,1,1;2,2,2")
	w.holds("SELECT * FROM watched UNION ALL SELECT * FROM audit", "1,1")
}

func TestInsertTakesDefaultsFromTheServersClock(t *testing.T) {
	w := &writable{t: t, kind: "mysql", native: conformance.NewNative(t), server: services.PrivateMariaDB(t)}
	w.direct("SET GLOBAL time_zone = '-03:30'; CREATE TABLE t (k varchar(1), instant timestamp NULL, wall datetime, made datetime DEFAULT now())")
	w = w.through(w.server.URL, jdbc.Options{})
	for range 2 {
		w.write("INSERT OVERWRITE t PARTITION (k, instant) (k, instant, wall) VALUES ('a', '2020-01-01 00:00:00+00', '2020-01-01 00:00:00')", 1)
	}
	w.holds("SELECT unix_timestamp(instant), wall, round(timestampdiff(MINUTE, made, utc_timestamp()), -1) FROM t", "1577836800,2020-01-01 00:00:00,210")
	for i, filter := range []string{"true", "instant > '2020-01-01 00:00:00+00'", "hash(k) >= 0"} {
		w.direct("UPDATE t SET made = NULL")
		w.write(fmt.Sprintf("UPDATE t SET instant = '2020-01-01 00:00:0%d+00', made = DEFAULT WHERE %s", i+1, filter), 1)
		w.holds("SELECT unix_timestamp(instant), round(timestampdiff(MINUTE, made, utc_timestamp()), -1) FROM t", fmt.Sprint(1577836801+i, ",210"))
	}
}

// The gateway's own cast cannot tell what these columns keep.
func TestSinkStoresNoValueThatTheDatabaseWouldChange(t *testing.T) {
	for kind, cases := range map[string][]struct{ declared, fits, changed string }{
		"postgres": {
			{"numeric(50,1)", `"2.5"`, `"2.75"`}, {"numeric(3,-1)", "20", "25"}, {"varchar(2)", `"a "`, `"a  "`},
			{"name", `"n"`, `"` + strings.Repeat("n", 64) + `"`}, {`"char"`, `"a"`, `"ab"`},
			{"timetz(0)", `"10:00:00.0+00"`, `"10:00:00.5+00"`}, {"timetz", `"10:00:00.000001+00"`, `"10:00:00.0000001+00"`},
			{"interval day", `{"months": 0, "days": 1, "nanoseconds": 0}`, `{"months": 0, "days": 1, "nanoseconds": 1000}`},
		},
		"mysql": {
			{"decimal(50,1)", `"2.5"`, `"2.75"`}, {"double(5,1)", "2.5", "2.75"}, {"binary(2)", `"YWI="`, `"YQ=="`},
			{"enum('a', 'b')", `"b"`, `"2"`}, {"enum('a', 'b')", `"a"`, `"A"`}, {"set('a', 'b')", `"a,b"`, `"3"`},
		},
	} {
		w := newWritable(t, kind)
		for i, c := range cases {
			w.direct("DROP TABLE IF EXISTS t; CREATE TABLE t (v " + c.declared + ")")
			harness.Must(t, w.putValue(int64(i), c.fits))
			if err := w.putValue(int64(i+1), c.changed); err == nil || pushdown.CodeOf(err) != pushdown.OutOfRange {
				t.Errorf("%s in %s: got %v", c.changed, c.declared, err)
			}
			w.holds("SELECT count(*) FROM t", "1")
		}
	}
}

// putValue writes a stream's batch of one value, given in JSON, to the table t.
func (w *writable) putValue(id int64, value string) error {
	_, err := w.try("REFRESH TABLE t")
	harness.Must(w.t, err)
	table, err := w.source.Table(w.t.Context(), sinkTable)
	harness.Must(w.t, err)
	field := table.(pushdown.Inferred).WriteField(table.Schema().Field(0), pushdown.Type{Kind: pushdown.Varchar}.Field("v"))
	column, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, strings.NewReader("["+value+"]"))
	harness.Must(w.t, err)
	return w.put(array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{column}, 1), "stream", id)
}
