package databases_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/result"
	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

const passedTable = `CREATE TABLE t (id int PRIMARY KEY, kind varchar(9), price decimal(9,2));
	INSERT INTO t VALUES (1, 'a', 1.50), (2, 'b', 2.25), (3, 'a', NULL)`

func passed(statement string) string {
	return "FROM remote_query('" + conformance.CatalogName + "', " + conformance.Literal(statement) + ")"
}

// eachPassing adds MySQL 8, whose grammar and errors are not MariaDB's.
func eachPassing(t *testing.T, test func(*testing.T, *writable)) {
	eachOf(t, func(t *testing.T, w *writable) {
		w.direct(passedTable)
		test(t, w)
	}, "postgres", "mysql", "mysql8", "sqlite")
}

// checkPassedType holds a statement's column to its table's.
func (w *writable) checkPassedType(table string, c typeCase, want string) {
	got, err := w.read("SELECT any_value(typeof(x)), string_agg(coalesce(x::VARCHAR, 'NULL'), ';' ORDER BY id) "+passed("SELECT * FROM "+table), nil)
	if want = strings.TrimPrefix(c.arrives, "opaque ") + "," + want; err != nil || got != want {
		w.t.Errorf("through remote_query: got %s and %v, want %s", got, err, want)
	}
}

func TestRemoteQueryGivesTheDatabasesRows(t *testing.T) {
	eachPassing(t, func(t *testing.T, w *writable) {
		own := map[string]string{"postgres": "string_agg(kind, '' ORDER BY id)", "mysql": "CONVERT(COUNT(*) DIV 2, CHAR)", "sqlite": "typeof(max(id))"}[w.kind]
		for _, statement := range []string{
			"SELECT id, kind FROM t ORDER BY id DESC", "SELECT kind, count(*) AS n FROM t GROUP BY kind ORDER BY 1;", "SELECT " + own + " FROM t",
			"WITH few AS (SELECT id FROM t WHERE id > 1) SELECT ';' AS s, id FROM few ORDER BY id -- a comment", "SELECT id FROM t WHERE id < 0",
		} {
			w.reads(passed(statement), w.stored(statement))
		}
		if w.kind == "mysql" {
			w.direct("CREATE TABLE odd (flag BIT(1), bits BIT(9), doc JSON, f FLOAT, at TIMESTAMP NULL, u DECIMAL(4,1) UNSIGNED, place POINT);" +
				"INSERT INTO odd VALUES (1, 257, '[1]', 0.1, '2024-01-02 03:04:05', 999.9, POINT(1, 2))")
			const typed = "SELECT typeof(COLUMNS(*)), COLUMNS(*)::VARCHAR "
			want, err := w.read(typed+"FROM odd", nil)
			harness.Must(t, err)
			w.reads(typed+passed("SELECT * FROM odd"), want)
		}
		w.reads("SELECT typeof(n), total::DOUBLE::VARCHAR "+passed("SELECT count(*) AS n, sum(price) AS total FROM t"), "BIGINT,3.75")
		// The gateway has one connection, which the table's snapshot holds.
		w.reads("SELECT t.id, r.n FROM t JOIN t u USING (id) JOIN ("+passed("SELECT kind, count(*) AS n FROM t GROUP BY kind")+") r ON r.kind = t.kind WHERE t.id > 1 ORDER BY 1", "2,1;3,2")
		w.reads("SELECT count(*) "+passed("SELECT id FROM t")+" a, ("+passed("SELECT kind FROM t")+") b WHERE id > 1", "6")
		w.fails(passed("SELECT missing FROM t"), "remote_query", "missing")
		for _, call := range []string{"remote_query('lake')", "remote_query('lake', 'SELECT ' || '1')", "remote_query('', 'SELECT 1')", "remote_query('lake', NULL)"} {
			w.fails("FROM "+call, "both as plain text constants")
		}
		w.fails(passed(" ; "), "cannot be empty")
		w.fails(passed("SELECT id FROM t WHERE id = "+map[bool]string{true: "$1", false: "?"}[w.kind == "postgres"]), "no parameters")
	})
}

func TestRemoteQueryChangesNothing(t *testing.T) {
	eachPassing(t, func(t *testing.T, w *writable) {
		dir, err := os.MkdirTemp("", "passed")
		harness.Must(t, err)
		defer func() { harness.Must(t, os.RemoveAll(dir)) }()
		harness.Must(t, os.Chmod(dir, 0o777)) // the server runs as another user
		file := conformance.Literal(filepath.Join(dir, "out"))
		statements := []string{
			"DELETE FROM t", "DELETE FROM t RETURNING id", "DROP TABLE t", "COMMIT", "SELECT 1; DELETE FROM t", "COMMIT; DELETE FROM t",
			"SELECT 1) AS q; DELETE FROM t; SELECT * FROM (SELECT 1", "WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone", "CREATE TABLE made AS SELECT 1 AS a",
		}
		switch w.kind {
		case "postgres":
			w.direct(`CREATE SEQUENCE s; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING id';
				CREATE PROCEDURE wipe_for_good(INOUT n int) LANGUAGE plpgsql AS 'BEGIN COMMIT; DELETE FROM t; COMMIT; END'`)
			statements = append(statements, "SELECT wipe()", "SELECT nextval('s')", "SELECT * INTO made FROM t", "SELECT id FROM t FOR UPDATE", "CALL wipe_for_good(1)",
				"SELECT set_config('transaction_read_only', 'off', true), wipe()", "SET search_path = nowhere", "COPY t TO "+file, "DO 'BEGIN DELETE FROM t; END'")
			_, _ = w.read(passed("EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1"), nil) // which a read-only transaction lets through
		case "mysql":
			w.direct("CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END")
			statements = append(statements, "SELECT wipe()", "SELECT id FROM t INTO OUTFILE "+file, "SELECT id INTO DUMPFILE "+file+" FROM t LIMIT 1", "SET @a = 1", "DO wipe()",
				"SELECT 1) AS q INTO OUTFILE "+file+" /*", "SELECT 1 /*! INTO OUTFILE "+file+" */", "LOCK TABLES t WRITE")
		default:
			statements = append(statements, "ATTACH "+file+" AS other", "VACUUM INTO "+file, "PRAGMA user_version = 7", "PRAGMA hard_heap_limit = 1",
				"SELECT 1) DELETE FROM t RETURNING id /*", "SELECT 1) SELECT 2; PRAGMA hard_heap_limit = 1; /*", "SELECT load_extension("+file+")")
		}
		for _, statement := range statements {
			if got, err := w.read(passed(statement), nil); !strings.Contains(fmt.Sprint(err), "remote_query: ") {
				t.Errorf("%s: got %s and %v, want a refusal", statement, got, err)
			}
		}
		w.reads("SELECT id FROM t ORDER BY id", "1;2;3")
		w.fails("FROM made", "does not exist")
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("the statements wrote %v (%v)", left, err)
		}
	})
}

func TestRemoteQueryLeavesNothingInASession(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		if w.kind == "postgres" {
			w.reads(passed("SELECT set_config('my.note', 'left', false), pg_try_advisory_lock(7)"), "left,true")
			w.reads(passed("SELECT current_setting('my.note', true), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7)"), "NULL,0")
			w.reads(passed("SHOW transaction_read_only"), "on")
			return
		}
		w.reads(passed("SELECT @note := 'left' AS a"), "left")
		w.reads(passed("SELECT @note IS NULL AS a"), "1")
	}, "postgres", "mysql")
}

func TestRemoteQueryRunsOnce(t *testing.T) {
	eachOf(t, func(t *testing.T, w *writable) {
		// Each run leaves a mark that no rollback takes back.
		runs := func(mark int64) int { return strings.Count(w.server.LogSince(mark), "a run of marked") }
		if w.kind == "postgres" {
			w.direct("CREATE FUNCTION marked() RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE LOG 'a run of %', 'marked'; RETURN 1; END$$")
		} else {
			w.direct("CREATE FUNCTION marked() RETURNS int NO SQL BEGIN SET GLOBAL max_error_count = @@global.max_error_count + 1; RETURN 1; END")
			before := w.stored("SELECT @@global.max_error_count")
			runs = func(int64) (n int) {
				_, _ = fmt.Sscan(w.stored("SELECT @@global.max_error_count - "+before), &n)
				return n
			}
		}
		w.direct(passedTable)
		mark := w.server.Mark()
		for read, statement := range []string{
			"SELECT marked() AS a, 1.5 * 2 AS b", "SELECT max(id) + marked() AS a FROM t", "SELECT (SELECT marked()) AS a FROM t WHERE id = 1", "SELECT * FROM (SELECT marked() AS a) one",
		} {
			w.Rows(t, "DESCRIBE "+passed(statement), nil)
			harness.WantText(t, w.Explain(t, passed(statement)).Get("remote SQL"), statement)
			described := runs(mark) - read
			if w.Rows(t, passed(statement), nil); described != 0 || runs(mark) != read+1 {
				t.Fatalf("%s ran %d times to be described, and %d in all", statement, described, runs(mark)-read)
			}
		}
	}, "postgres", "mysql", "mysql8")
}

func TestRemoteQueryNeverRoundsAValue(t *testing.T) {
	eachOf(t, func(t *testing.T, w *writable) {
		if w.kind == "postgres" {
			_, err := w.read(passed("SELECT 1e-30::numeric AS tiny"), nil)
			harness.WantStatus(t, err, codes.OutOfRange, `"tiny"`, "cast or round it in the statement")
			return
		}
		late := "SELECT sum(x)::VARCHAR " + passed("WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2000) SELECT iif(i < 2000, 1, 0.5) AS x FROM r")
		w.fails(late, "beyond the type that its first rows gave it")
		w.reads(late, "1999.5")
	}, "postgres", "sqlite")
}

func TestRemoteQueryNeverCutsOrGarblesAResult(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		if w.kind == "postgres" {
			w.fails(passed("SELECT set_config('client_encoding', 'LATIN1', false), 'a'"), "client_encoding")
			return
		}
		const counted = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < %d) SELECT %s AS n FROM r"
		w.reads(passed(fmt.Sprintf(counted, 900, "count(*) + CAST('0x' AS SIGNED)")), "900") // with a harmless warning
		w.fails(passed(fmt.Sprintf(counted, 3000, "count(*)"))+" LIMIT 1", "recursi")
		w.fails(passed(fmt.Sprintf(counted, 900, "length(group_concat(repeat('a', 2000)))")), "group_concat_max_len")
	}, "postgres", "mysql", "mysql8")
}

func TestRemoteQueryNeedsItsOptionAndAWholeGrant(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	sqliteExec(t, path, passedTable)
	mount := catalog.Mount{Name: conformance.CatalogName, Source: sqliteOpen(t, path, jdbc.Options{}), RemoteQuery: true}
	defer func() { harness.Must(t, mount.Source.Close()) }()
	tables, err := catalog.New()
	harness.Must(t, err)
	service, err := query.New(query.Options{Catalog: tables, SpillDir: t.TempDir()})
	harness.Must(t, err)
	defer service.Close()
	ann, whole := auth.Principal{Name: "ann"}, auth.Grant{Privilege: auth.Read, On: []string{mount.Name}}
	serve := func(isOn bool, grants ...auth.Grant) {
		mount.RemoteQuery = isOn
		policy := &auth.Policy{Members: map[string]auth.Member{"ann": {Roles: []string{"r"}}}, Roles: map[string][]auth.Grant{"r": grants}}
		harness.Must(t, tables.Replace(policy, mount))
	}
	place, table := catalog.Place{Catalog: mount.Name, Schema: "main"}, []string{mount.Name, "main", "t"}
	views := []catalog.View{{Place: place, From: place, Name: "v", SQL: passed("SELECT * FROM t"), Temporary: true}}
	for _, sql := range []string{passed("SELECT * FROM t"), "FROM v"} {
		request := bind.Request{Principal: ann, SQL: sql, Views: views}
		serve(true, whole)
		planned, err := service.Plan(t.Context(), request)
		harness.Must(t, err)
		harness.Must(t, service.Read(t.Context(), ann, nil, planned.Endpoints[0], result.Discard{}))
		for name, change := range map[string]func(){
			"switched off": func() { serve(false, whole) },
			"one table":    func() { serve(true, auth.Grant{Privilege: auth.Read, On: table}) },
			"only writes":  func() { serve(true, auth.Grant{Privilege: auth.Write, On: whole.On}) },
			"a filter":     func() { serve(true, whole, auth.Grant{Privilege: auth.Read, On: table, Where: "id = 1"}) },
			"a mask": func() {
				serve(true, whole, auth.Grant{Privilege: auth.Read, On: table, Mask: map[string]string{"kind": "'x'"}})
			},
		} {
			change()
			_, planning := service.Plan(t.Context(), request)
			_, describing := service.Describe(t.Context(), request)
			for _, err := range []error{planning, describing, service.Read(t.Context(), ann, nil, planned.Endpoints[0], result.Discard{})} {
				if pushdown.CodeOf(err) != pushdown.PermissionDenied {
					t.Errorf("%s, %s: got %v, want it denied", sql, name, err)
				}
			}
		}
	}
}
