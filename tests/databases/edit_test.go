package databases_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"

	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// staged is a filter that every row passes, and that no database takes.
const staged = "hash(id) >= 0"

// eachPath runs a test with a filter that is pushed, and with one that makes a statement stage its rows.
func eachPath(test func(all string)) {
	test("id IS NOT NULL")
	test(staged)
}

// stages runs a statement on the table watched, and reports whether its rows went through the gateway.
func (w *writable) stages(statement string, rows int64) bool {
	w.t.Helper()
	if w.server == nil { // where staged rows count among the connection's changes
		w.direct(`CREATE TABLE IF NOT EXISTS seen (changes int); DELETE FROM seen;
			CREATE TRIGGER IF NOT EXISTS updated BEFORE UPDATE ON watched BEGIN INSERT INTO seen VALUES (total_changes()); END;
			CREATE TRIGGER IF NOT EXISTS deleted BEFORE DELETE ON watched BEGIN INSERT INTO seen VALUES (total_changes()); END`)
		w.write(statement, rows)
		return w.stored("SELECT min(changes) FROM seen") != "0"
	}
	mark := w.server.Mark()
	w.write(statement, rows)
	return slices.ContainsFunc(strings.Split(w.server.LogSince(mark), "\n"), func(line string) bool {
		return strings.Contains(line, "watched") && strings.Contains(line, "flightgate_staged")
	})
}

func TestEditIsOneStatementWhereItTranslatesExactly(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		w.direct(`CREATE TABLE watched (id int PRIMARY KEY, a bigint, b bigint DEFAULT 7, s varchar(9), price decimal(9,2), day date);
			INSERT INTO watched VALUES (1, 1, 2, 'a', 1.5, '2020-01-01'), (2, 3, 4, 'A', 2.5, NULL), (3, 5, 6, 'a ', NULL, NULL)`)
		for _, c := range []struct {
			statement string
			rows      int64
			isStaged  bool
		}{
			{"UPDATE watched SET a = a + 10 WHERE s = 'a'", 1, false},
			{"UPDATE watched SET a = a", 3, false},
			{"UPDATE watched SET a = b, b = a WHERE id = 2", 1, w.kind == "mysql"},
			{`UPDATE watched SET s = 'it''s\', price = 0.125, day = '2024-02-29', b = DEFAULT WHERE id = 3`, 1, false},
			{"UPDATE watched SET s = reverse(s || 'z') WHERE id = 1", 1, true},
			{"UPDATE watched SET b = DEFAULT WHERE id = 1 AND " + staged, 1, true},
		} {
			if w.stages(c.statement, c.rows) != c.isStaged {
				t.Errorf("%s: staged is not %v", c.statement, c.isStaged)
			}
		}
		w.holds("SELECT id, a, b, s, CAST(price * 100 AS "+map[bool]string{true: "SIGNED", false: "int"}[w.kind == "mysql"]+"), CAST(day AS char(10)) FROM watched ORDER BY id",
			`1,11,7,za,150,2020-01-01;2,4,3,A,250,NULL;3,5,7,it's\,13,2024-02-29`)
		if w.stages("DELETE FROM watched WHERE day < '2021-01-01'", 1) || w.stages("TRUNCATE watched", 2) {
			t.Error("a delete was staged")
		}
		w.holds("SELECT count(*) FROM watched", "0")
	})
}

func TestEditRefusesTheSameValuesOnBothPaths(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int PRIMARY KEY, n bigint NOT NULL, short varchar(3), long_one varchar(9), made timestamp(0) NULL);
			INSERT INTO t VALUES (1, 1, 'a', 'abc  ', NULL), (2, 9223372036854775807, 'b', 'b', NULL)`)
		sets := []string{"n = n + 1", "n = NULL", "id = 2"}
		if w.server != nil {
			sets = append(sets, "short = 'abcd'", "short = 'abc '", "short = long_one", "made = '2020-01-01 00:00:00.5'")
		}
		eachPath(func(all string) {
			for _, set := range sets {
				if _, err := w.try("UPDATE t SET " + set + " WHERE " + all); err == nil {
					t.Errorf("%s where %s was stored", set, all)
				}
			}
			w.write("UPDATE t SET n = n + 1 WHERE id = 1 AND "+all, 1)
		})
		w.holds("SELECT id, n, short, made FROM t ORDER BY id", "1,3,a,NULL;2,9223372036854775807,b,NULL")
	})
}

func TestEditRunsTriggersAndKeysAsTheDatabaseWould(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		const note = "INSERT INTO audit VALUES (OLD.n, NEW.n)"
		w.direct(`CREATE TABLE t (id int PRIMARY KEY, up int, n int, untouched int, FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE);
			CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE ON UPDATE CASCADE);
			CREATE TABLE holder (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE RESTRICT); CREATE TABLE audit (was int, now int);` + map[string]string{
			"postgres": "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + note + "; RETURN NEW; END';" +
				"CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note();" +
				"CREATE TRIGGER never AFTER UPDATE OF untouched ON t FOR EACH ROW EXECUTE FUNCTION note()",
			"mysql":  "CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW " + note,
			"sqlite": "CREATE TRIGGER noted AFTER UPDATE ON t BEGIN " + note + "; END; CREATE TRIGGER never AFTER UPDATE OF untouched ON t BEGIN " + note + "; END",
		}[w.kind])
		eachPath(func(all string) {
			w.direct(`DELETE FROM holder; DELETE FROM audit; DELETE FROM child; DELETE FROM t;
				INSERT INTO t VALUES (1, NULL, 1, 0), (2, 1, 2, 0), (3, 2, 3, 0), (4, NULL, 4, 0), (5, NULL, 5, 0); INSERT INTO child VALUES (3), (4); INSERT INTO holder VALUES (5)`)
			w.write("UPDATE t SET id = 6, n = n + 10 WHERE id = 4 AND "+all, 1)
			w.refuses("DELETE FROM t WHERE "+all, codes.InvalidArgument, "")
			if _, err := w.try("DELETE FROM t WHERE id < 3 AND " + all); err != nil { // the first row's cascade takes the second
				w.t.Error(err)
			}
			w.holds("SELECT id, 0 FROM t UNION ALL SELECT id, 1 FROM child UNION ALL SELECT * FROM audit ORDER BY 1, 2", "4,14;5,0;6,0;6,1")
		})
	})
}

func TestMergeChangesRowsThatItsOwnDeleteMoves(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int PRIMARY KEY, up int, n int DEFAULT 7, code int UNIQUE, FOREIGN KEY (up) REFERENCES t (id) ON DELETE SET NULL);
			INSERT INTO t VALUES (1, NULL, 1, 1), (2, 1, 2, 2), (3, 1, 3, 3)`)
		w.write(`MERGE INTO t USING range(1, 5) s(id) USING (id) WHEN MATCHED AND id = 1 THEN DELETE WHEN MATCHED AND id = 2 THEN UPDATE SET n = 20
			WHEN MATCHED THEN UPDATE SET code = 30 WHEN NOT MATCHED THEN INSERT (id, code) VALUES (s.id, 1)`, 4)
		w.holds("SELECT * FROM t ORDER BY id", "2,NULL,20,2;3,NULL,3,30;4,NULL,7,1")
		w.direct("CREATE TABLE plain (n int DEFAULT 7)")
		w.write("MERGE INTO plain USING range(2) s ON false WHEN NOT MATCHED THEN INSERT DEFAULT VALUES", 2)
		w.holds("SELECT n FROM plain", "7;7")
	})
}

func TestEditFindsRowsByKeysOfAnyType(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		for _, c := range map[string][][3]string{ // the key's type, and two values that are easily confused
			"postgres": {{"bpchar", "'a'", "'A'"}},
			"mysql": {
				{"varchar(9) CHARACTER SET latin1", "X'81'", "'?'"}, {"date", "'0000-00-00'", "'2020-01-01'"}, {"float", "0.1", "0.1000001"},
				{"bigint unsigned", "18446744073709551615", "18446744073709551614"}, {"enum('2', '1')", "'1'", "'2'"}, {"bit(8)", "49", "1"},
				{"decimal(65,30)", "0.000000000000000000000000000001", "0"}, {"binary(2)", "X'FF00'", "X'FF20'"}, {"year", "0", "2000"},
				{"timestamp(6)", "'2020-01-01 00:00:00.000001'", "'2020-01-01'"}, {"time(1)", "'-838:00:00.1'", "'00:00:00'"},
			},
			"sqlite": {{"", "1", "'1'"}, {"", "X'61'", "'a'"}, {"real", "0.1", "0.10000000000000002"}, {"text", "'a' || char(0) || 'b'", "'a'"}, {"text COLLATE NOCASE", "'a'", "'B'"}},
		}[w.kind] {
			w.direct(map[string]string{"mysql": "SET sql_mode = '';"}[w.kind] + "DROP TABLE IF EXISTS t; CREATE TABLE t (k " + c[0] + ", part int, id int, n int, PRIMARY KEY (k, part))" +
				map[string]string{"sqlite": " WITHOUT ROWID"}[w.kind] + "; INSERT INTO t VALUES (" + c[1] + ", 0, 1, 0), (" + c[2] + ", 0, 2, 0)")
			w.write("UPDATE t SET n = 5 WHERE hash(id::INT) = hash(1)", 1)
			w.write("DELETE FROM t WHERE hash(id::INT) = hash(2)", 1)
			if got := w.stored("SELECT id, n FROM t"); got != "1,5" {
				t.Errorf("%s: got %s", c, got)
			}
		}
	})
}

func TestEditOfATableWithNoKey(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int, rowid varchar(9)); INSERT INTO t VALUES (1, 'a'), (1, 'a'), (1, 'A'), (2, 'a'), (3, NULL), (3, '')")
		w.write("UPDATE t SET id = id + 1 WHERE rowid = 'a' AND "+staged, 3)
		// The first change makes rows that are equal to those of the second.
		w.write(`MERGE INTO t USING range(2, 4) s(id) ON t.id = s.id AND t.rowid = 'a'
			WHEN MATCHED AND t.id = 2 THEN UPDATE SET id = 3 WHEN MATCHED THEN UPDATE SET rowid = 'z'`, 3)
		w.write("DELETE FROM t WHERE rowid IS NULL AND "+staged, 1)
		w.holds("SELECT * FROM t ORDER BY 1, 2", "1,A;3,;3,a;3,a;3,z")
		if differently := "UPDATE t SET rowid = left(uuid()::VARCHAR, 9)"; w.kind == "mysql" {
			w.refuses(differently, codes.FailedPrecondition, "primary key")
		}
	})
}

func TestEditFailsWhereMySQLWouldSkipAChange(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct(`CREATE TABLE t (id int UNIQUE, up int, n int, FOREIGN KEY (up) REFERENCES t (id) ON DELETE SET NULL); INSERT INTO t VALUES (1, NULL, 0), (2, 1, 0);
		CREATE TABLE keyed (id int PRIMARY KEY, n int, twice int AS (n * 2) STORED); INSERT INTO keyed (id, n) VALUES (1, 1)`)
	w.refuses("MERGE INTO t USING range(1, 3) s(id) USING (id) WHEN MATCHED AND id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 9", codes.FailedPrecondition, "primary key")
	w.refuses("DELETE FROM t WHERE "+staged, codes.FailedPrecondition, "primary key")
	w.holds("SELECT * FROM t ORDER BY id", "1,NULL,0;2,1,0")
	eachPath(func(all string) {
		w.refuses("UPDATE keyed SET twice = 7 WHERE "+all, codes.InvalidArgument, "generated")
	})
}

func TestEditOfPostgresPartitionsAndHeirs(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int, k int) PARTITION BY LIST (k); CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE two PARTITION OF t DEFAULT;
			INSERT INTO t VALUES (1, 1), (2, 2); CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir (more int) INHERITS (parent);
			INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (2, 7)`)
		w.write("UPDATE t SET k = 3 WHERE hash(id) = hash(1)", 1)
		w.write("UPDATE parent SET id = 5 WHERE hash(id) = hash(2)", 1)
		w.holds("SELECT * FROM two UNION ALL SELECT * FROM heir UNION ALL SELECT id, 0 FROM ONLY parent ORDER BY 1, 2", "1,0;1,3;2,2;5,7")
	}, "postgres", "postgres18")
}

func TestEditUnderPostgresTriggersAndRowSecurity(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 0), (2, 0); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
		CREATE POLICY reads ON t FOR SELECT USING (true); CREATE POLICY writes ON t FOR UPDATE USING (id = 1)`)
	w.direct(`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER kept BEFORE DELETE ON t FOR EACH ROW WHEN (OLD.id = 2) EXECUTE FUNCTION skip()`)
	w.as("GRANT SELECT, UPDATE ON t TO @").refuses("UPDATE t SET n = 1 WHERE "+staged, codes.PermissionDenied, "only 1 of the 2")
	w.write("DELETE FROM t WHERE "+staged, 2)
	w.holds("SELECT * FROM t", "2,0")
}

func TestEditStoresNoMisreadValue(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		c := map[string][3]string{"postgres": {"bpchar", "'a'", "'b '"}, "mysql": {"date", "'2000-01-01'", "'0000-00-00'"}, "sqlite": {"integer", "1", "''"}}[w.kind]
		w.direct("CREATE TABLE t (id int PRIMARY KEY, v " + c[0] + ", n int); INSERT INTO t VALUES (1, " + c[1] + ", 0), (2, " + c[2] + ", 0)")
		stored := "SELECT " + map[string]string{"postgres": "octet_length(v)", "mysql": "v + 0", "sqlite": "quote(v)"}[w.kind] + " FROM t WHERE id = 2"
		before := w.stored(stored)
		eachPath(func(all string) {
			w.refuses("UPDATE t SET v = CASE WHEN id = 1 THEN "+c[1]+" ELSE v END WHERE "+all, codes.FailedPrecondition, `"v"`)
			w.write("UPDATE t SET v = v WHERE id = 1 AND "+all, 1)
			w.write("UPDATE t SET n = n + 1 WHERE "+all, 2)
		})
		w.holds(stored, before)
		w.write("UPDATE t SET v = "+c[1]+" WHERE "+staged, 2)
		w.holds("SELECT count(*) FROM t WHERE n = 2 AND v = "+c[1], "2")
	})
}

func TestEditWidensATypeThatItsRowsOutgrow(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		w.fillPastSample(unsized[w.kind], "1", "0.1234567890123")
		const update = "UPDATE t SET v = v + 1 WHERE id > 2999"
		if _, err := w.try(update); err != nil {
			w.write(update, 2)
		}
		w.holds("SELECT id FROM t WHERE v IN (2, 1.1234567890123) ORDER BY id", "3000;3001")
	})
}

func TestUpsertTakesOnlyPlainKeys(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int, s varchar(9), n int); INSERT INTO t VALUES (1, 'a', 0);" + map[bool]string{
			true:  "CREATE UNIQUE INDEX started ON t (s(2))",
			false: "CREATE UNIQUE INDEX part ON t (s) WHERE n > 5; CREATE UNIQUE INDEX computed ON t (s, abs(n))",
		}[w.kind == "mysql"])
		const upsert = "INSERT INTO t VALUES (1, 'a', 1) ON CONFLICT %s DO UPDATE SET n = excluded.n"
		w.refuses(fmt.Sprintf(upsert, "(s)"), codes.InvalidArgument, "")
		w.direct("CREATE UNIQUE INDEX whole ON t (s, id)")
		w.write(fmt.Sprintf(upsert, ""), 1)
		w.holds("SELECT * FROM t", "1,a,1")
	})
}

func TestEditSaysWhatMySQLLacks(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0); CREATE TABLE plain (id int) ENGINE = MyISAM")
	w.refuses("DELETE FROM plain", codes.FailedPrecondition, "InnoDB")
	clerk := w.as("GRANT SELECT, UPDATE ON t TO @")
	clerk.write("UPDATE t SET n = 1", 1)
	clerk.refuses("UPDATE t SET n = 2 WHERE "+staged, codes.PermissionDenied, "CREATE TEMPORARY TABLES")
	w.holds("SELECT n FROM t", "1")
}

func TestGuardedEditReachesNoOtherRowOfItsTable(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int PRIMARY KEY, n int, via int); INSERT INTO t VALUES (1, 1, NULL);
			CREATE TABLE child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)`)
		push := func(action pushdown.Action) error {
			tx, err := w.source.(pushdown.Transactor).Begin(t.Context(), pushdown.TransactionOptions{})
			harness.Must(t, err)
			defer func() { harness.Must(t, tx.Close()) }()
			editor, err := tx.BeginEdit(t.Context(), sinkTable, pushdown.EditOptions{Guarded: true})
			harness.Must(t, err)
			_, _, err = editor.Push(action, nil, nil)
			return errors.Join(err, editor.Close())
		}
		harness.Must(t, push(pushdown.Action{Verb: pushdown.Delete}))
		w.direct("ALTER TABLE t ADD " + map[bool]string{true: "back int", false: "FOREIGN KEY (via)"}[w.server == nil] + " REFERENCES child (id) ON DELETE SET NULL")
		harness.Must(t, push(pushdown.Action{Verb: pushdown.Update, Defaults: []string{"n"}}))
		if err := push(pushdown.Action{Verb: pushdown.Delete}); pushdown.CodeOf(err) != pushdown.FailedPrecondition {
			t.Errorf("got %v", err)
		}
	})
}

func TestMergeOfTenMillionRowsKeepsToItsMemory(t *testing.T) {
	if os.Getenv("FLIGHTGATE_SOAK") != "1" || runtime.GOOS != "linux" {
		t.Skip("it takes minutes, and reads /proc")
	}
	const rows, mostKiB = 10_000_000, 1 << 20
	binary, config := harness.Binary(t), filepath.Join(t.TempDir(), "flightgate.yaml")
	harness.Must(t, os.WriteFile(config, []byte("limits: {query_memory: 512MiB}"), 0o600))
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id bigint PRIMARY KEY, n bigint)")
		gateway := harness.Start(t, binary, "db="+w.url, "--writable", "db", "--state", t.TempDir(), "--config", config)
		peak := gateway.WatchMemory(t)
		client, err := flightsql.NewClient(string(gateway.Address), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
		harness.Must(t, err)
		defer func() { harness.Must(t, client.Close()) }()
		for _, statement := range []string{
			"INSERT INTO db.t SELECT range, 0 FROM range(%d // 2)",
			`MERGE INTO db.t USING range(%d) s(id) USING (id)
			WHEN MATCHED AND id < 1000000 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 2)`,
		} {
			_, err := client.ExecuteUpdate(t.Context(), fmt.Sprintf(statement, rows))
			harness.Must(t, err)
		}
		w.holds("SELECT n, count(*) FROM t GROUP BY n ORDER BY n", "1,4000000;2,5000000")
		if t.Logf("the gateway's peak was %d MiB", peak()>>20); peak() > mostKiB<<10 {
			t.Error("that is more than its executor and its batches may take")
		}
	})
}
