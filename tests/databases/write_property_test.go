package databases_test

import (
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/tests/harness"
)

// verb is what a statement does to its table. The verbs can be combined as a set.
type verb int

const (
	appends verb = 1 << iota
	overwritesPart
	overwritesAll
	replaces
	drops

	overwrites = overwritesPart | overwritesAll
)

const (
	// The rows of t have ids from 1, those of src from firstNew, and an outside
	// writer's from firstOutside.
	firstNew, firstOutside = 101, 1001
	rowsEach               = 6
)

// change is a statement on t, and the rows that it names.
type change struct {
	sql  string
	verb verb
	// rereads says that it stores again what it reads of t: all columns, or the keys alone.
	rereads, keysOnly bool
	// stays picks the rows of t that remain, and comes those of src that join them.
	stays, comes func(dumpedRow) bool
}

func allRows(dumpedRow) bool   { return true }
func noRows(dumpedRow) bool    { return false }
func isFirst(r dumpedRow) bool { return r.k == 1 }
func isLater(r dumpedRow) bool { return r.k != 1 }

var selfOverwrite = change{sql: "INSERT OVERWRITE t SELECT * FROM t", verb: overwritesAll, rereads: true, stays: allRows, comes: noRows}

var changes = []change{
	selfOverwrite,
	{sql: "INSERT INTO t SELECT * FROM src", verb: appends, stays: allRows, comes: allRows},
	{sql: "INSERT OVERWRITE t SELECT * FROM src", verb: overwritesAll, stays: noRows, comes: allRows},
	{sql: "INSERT OVERWRITE t SELECT * FROM t WHERE id <> 3 UNION ALL SELECT * FROM src", verb: overwritesAll, rereads: true,
		stays: func(r dumpedRow) bool { return r.id != 3 }, comes: allRows},
	{sql: "INSERT OVERWRITE t PARTITION (k = 1) SELECT * EXCLUDE (k) FROM src WHERE k = 1", verb: overwritesPart, stays: isLater, comes: isFirst},
	{sql: "INSERT OVERWRITE t PARTITION (k) SELECT * FROM src WHERE k IS DISTINCT FROM 1", verb: overwritesPart, stays: isFirst, comes: isLater},
	{sql: "INSERT OVERWRITE t PARTITION (k = 1) SELECT * EXCLUDE (k) FROM t WHERE k = 1 AND id <> 4", verb: overwritesPart, rereads: true,
		stays: func(r dumpedRow) bool { return r.id != 4 }, comes: noRows},
	{sql: "CREATE OR REPLACE TABLE t AS SELECT id, k FROM src", verb: replaces, keysOnly: true, stays: noRows, comes: allRows},
	{sql: "CREATE OR REPLACE TABLE t AS SELECT id, k FROM t", verb: replaces, rereads: true, keysOnly: true, stays: allRows, comes: noRows},
	{sql: "DROP TABLE t", verb: drops},
}

// trial is a database with the tables t and src, and some neighbours.
type trial struct {
	*writable
	db     *sql.DB
	random *rand.Rand
	// script made the present tables.
	script string
	tie    tie
}

func newTrial(w *writable, seed uint64) *trial {
	r := &trial{writable: w, db: w.own(), random: rand.New(rand.NewPCG(seed, 0))}
	if w.kind == "postgres" {
		r.exec("CREATE TYPE mood AS ENUM ('glad', ''); CREATE TYPE pair AS (x float8, s text); CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
	}
	r.exec("CREATE TABLE audit (id int, k int); CREATE TABLE kinds (id int, k int PRIMARY KEY);" +
		"INSERT INTO audit VALUES (1, 1); INSERT INTO kinds VALUES (1, 1), (2, 2)")
	return r
}

func (r *trial) exec(script string) {
	r.t.Helper()
	if r.kind == "mysql" {
		script = "SET sql_mode = 'ALLOW_INVALID_DATES';" + script
	}
	if _, err := r.db.Exec(script); err != nil {
		r.t.Fatalf("%v, in\n%s", err, script)
	}
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

// build makes t and src anew, with the same columns. Each has every kept value of
// those types, in rows that the seed chooses.
func (r *trial) build(types []storedType, attached tie) {
	columns, names := "id int, k int", "id, k"
	for i, column := range types {
		columns, names = columns+fmt.Sprintf(", c%d %s", i, column.declared), names+fmt.Sprintf(", c%d", i)
	}
	fill := func(table string, firstID int) string {
		rows := make([]string, rowsEach)
		for row := range rows {
			rows[row] = fmt.Sprint(firstID+row, ", ", []string{"1", "2", "NULL"}[row%3])
		}
		for _, column := range types {
			values := append([]string{"NULL"}, column.kept...)
			for row, at := range r.random.Perm(rowsEach) {
				rows[row] += ", " + values[at%len(values)]
			}
		}
		return "INSERT INTO " + table + " (" + names + ") VALUES (" + strings.Join(rows, "), (") + ");"
	}
	r.exec(map[string]string{
		"postgres": "DROP TABLE IF EXISTS child, t, src CASCADE; DROP FUNCTION IF EXISTS note",
		"mysql":    "DROP TABLE IF EXISTS child, t, src",
		"sqlite":   "DROP TABLE IF EXISTS child; DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS src",
	}[r.kind])
	columns += attached.column
	r.tie, r.script = attached, "CREATE TABLE t ("+columns+attached.inside+")"+attached.after+";"+fill("t", 1)+
		"CREATE TABLE src ("+columns+");"+fill("src", firstNew)+attached.then
	r.exec(strings.TrimSuffix(r.script, ";"))
	// The gateway would otherwise take the last trial's tables for these, for two seconds.
	_, err := r.try("REFRESH TABLE audit")
	harness.Must(r.t, err)
}

func (r *trial) someTypes() []storedType {
	// MariaDB cannot partition a table with a geometry.
	types := slices.DeleteFunc(slices.Clone(storedTypes[r.kind]), func(column storedType) bool { return column.declared == "geometry" })
	return []storedType{pick(r.random, types), pick(r.random, types), pick(r.random, types)}
}

// after returns what a change must make of a database.
func (c change) after(before map[string]dumpedTable) map[string]dumpedTable {
	tables := maps.Clone(before)
	if c.verb == drops {
		delete(tables, "t")
		return tables
	}
	rows := sortedRows(append(rowsWhere(before["t"].rows, c.stays), rowsWhere(before["src"].rows, c.comes)...))
	for i := range rows {
		if c.keysOnly {
			rows[i].rest = ""
		}
	}
	tables["t"] = dumpedTable{before["t"].definition, rows}
	return tables
}

// check makes a change, which must be refused with an error that mentions refusal,
// if that is set. It compares all that the database then holds.
func (r *trial) check(c change, refusal string) {
	r.t.Helper()
	before := r.dump(r.db)
	_, err := r.try(c.sql)
	r.judge(c, refusal, err, before, r.dump(r.db))
}

func (r *trial) judge(c change, refusal string, err error, want, got map[string]dumpedTable) {
	r.t.Helper()
	if (err != nil) != (refusal != "") || !strings.Contains(fmt.Sprint(err), refusal) || status.Code(err) == codes.Internal {
		r.t.Errorf("%s: got %v, want a refusal about %q, after\n%s", c.sql, err, refusal, r.script)
	}
	if err == nil {
		if want = c.after(want); c.verb == replaces {
			want["t"] = dumpedTable{got["t"].definition, want["t"].rows}
		}
	}
	if names := slices.Sorted(maps.Keys(got)); !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
		r.t.Errorf("%s left the tables %v, after\n%s", c.sql, names, r.script)
	}
	for name := range want {
		if !reflect.DeepEqual(got[name], want[name]) {
			r.t.Errorf("%s: table %s\n got %v\nwant %v\nafter %s", c.sql, name, got[name], want[name], r.script)
		}
	}
}

// refusal foresees what the table's tie makes of a change.
func (r *trial) refusal(c change) string {
	switch {
	case r.tie.refuses&c.verb == 0:
		return ""
	case c.verb == drops && r.kind == "mysql": // which does not say whose key it is
		return "foreign key"
	}
	return r.tie.mention
}

func TestWriteKeepsEveryValueOrRefuses(t *testing.T) {
	eachVersion(t, func(_ *testing.T, w *writable) {
		r, all := newTrial(w, 1), storedTypes[w.kind]
		// A few types at a time, as in PostgreSQL one that goes as text takes the rest along.
		for types := range slices.Chunk(all, 3) {
			r.build(types, tie{})
			r.check(selfOverwrite, "")
			r.check(pick(r.random, changes[1:7]), "")
		}
		r.build(all, tie{})
		r.check(selfOverwrite, "")
		rereading := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !c.rereads || c.keysOnly })
		for _, column := range all {
			if len(column.lossy) == 0 {
				continue
			}
			r.build([]storedType{pick(r.random, all), column}, tie{})
			for _, value := range column.lossy {
				r.script += "; UPDATE t SET c1 = " + value + " WHERE id = 1"
				r.exec("UPDATE t SET c1 = " + value + " WHERE id = 1")
				r.check(pick(r.random, rereading), "c1")
			}
			// What is not read is no obstacle.
			r.check(change{sql: "INSERT OVERWRITE t PARTITION (k) SELECT * FROM t WHERE k = 2", stays: allRows, comes: noRows}, "")
		}
	})
}

func TestWriteChangesOnlyWhatItNames(t *testing.T) {
	eachVersion(t, func(_ *testing.T, w *writable) {
		r := newTrial(w, 2)
		for _, attached := range slices.Concat(commonTies, ownTies[w.kind]) {
			r.build(r.someTypes(), attached)
			for _, next := range []verb{overwritesPart, overwritesAll, appends, replaces, drops} {
				c := pick(r.random, slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.verb != next }))
				r.exec("DELETE FROM t WHERE id >= " + fmt.Sprint(firstNew)) // or a key would refuse them the second time
				r.check(c, r.refusal(c))
				if next == replaces && r.refusal(c) == "" {
					r.build(r.someTypes(), attached)
				}
			}
		}
	})
}

// writeOutside commits rows to t, one by one, until its result is called. That
// returns the rows that were acknowledged.
func (r *trial) writeOutside() (stop func() []int) {
	var ids []int
	started, stopping, stopped := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for id := firstOutside; ; id++ {
			// It may lose a deadlock, or find the table dropped.
			if _, err := r.db.Exec(fmt.Sprintf("INSERT INTO t (id, k) VALUES (%d, 1)", id)); err == nil {
				ids = append(ids, id)
			} else if id == firstOutside {
				r.t.Error(err)
			}
			if id == firstOutside {
				close(started)
			}
			select {
			case <-stopping:
				return
			case <-time.After(200 * time.Microsecond): // as SQLite has no queue for its lock
			}
		}
	}()
	<-started
	return func() []int {
		close(stopping)
		<-stopped
		return ids
	}
}

func TestWriteLosesNoCommitOfAnOutsideWriter(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *writable) {
		r, ties := newTrial(w, 3), slices.Concat(commonTies, ownTies[w.kind])
		var overlapped int // rewrites that succeeded while the other writer went on
		for round := range 3 * len(changes) {
			c, attached := changes[round%len(changes)], tie{}
			if round >= len(changes) {
				attached = pick(r.random, ties)
			}
			if round == 2*len(changes) && w.kind == "sqlite" {
				r.exec("PRAGMA journal_mode = WAL")
			}
			r.build(r.someTypes(), attached)
			before, stop := r.dump(r.db), r.writeOutside()
			_, err := r.try(c.sql)
			committed, got, refusal := stop(), r.dump(r.db), r.refusal(c)
			if status.Code(err) == codes.Aborted {
				refusal = "Aborted"
			}
			var kept []int
			if table, exists := got["t"]; exists {
				for _, row := range rowsWhere(table.rows, func(row dumpedRow) bool { return row.id >= firstOutside }) {
					kept = append(kept, row.id)
				}
				got["t"] = dumpedTable{table.definition, sortedRows(rowsWhere(table.rows, func(row dumpedRow) bool { return row.id < firstOutside }))}
			}
			r.judge(c, refusal, err, before, got)
			if err == nil && (c.verb == drops || !c.stays(dumpedRow{id: firstOutside, k: 1})) {
				// It names those rows, and so removes the ones that were committed before it.
				committed = committed[max(1, len(committed)-len(kept)):]
			}
			if !slices.Equal(kept, committed) {
				t.Errorf("%s: of the outside rows %v, the table has %v, after\n%s", c.sql, committed, kept, r.script)
			}
			if err == nil && c.rereads && len(committed) > 1 {
				overlapped++
			}
		}
		if overlapped < 3 {
			t.Errorf("only %d rewrites succeeded beside the other writer", overlapped)
		}
	})
}
