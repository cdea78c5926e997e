package databases_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
)

// obey runs the GRANT that the refusal of a statement asks for.
func (w *writable) obey(statement, privilege string) {
	w.t.Helper()
	w.refuses(statement, codes.FailedPrecondition, "run GRANT "+privilege+" ON ")
	_, err := w.try(statement)
	_, grant, _ := strings.Cut(fmt.Sprint(err), "; run ")
	w.direct(grant)
}

func TestMySQL8OwnerOfADatabaseWritesItsTables(t *testing.T) {
	w := newWritable(t, "mysql8")
	owner := w.as("GRANT ALL ON " + w.server.Name + ".* TO @")
	w.direct("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (3)")
	for _, more := range []string{
		"", ", PRIMARY KEY (id)", ", PRIMARY KEY (id), UNIQUE (k)", ", UNIQUE (k, id), UNIQUE (id), INDEX (k)",
		", PRIMARY KEY (id), twice int AS (id * 2) STORED, FOREIGN KEY (k) REFERENCES parent (id) ON DELETE CASCADE",
	} {
		w.direct("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, k int" + more + ")")
		owner.write("INSERT OVERWRITE t (id, k) VALUES (1, 1), (2, 2), (3, 3)", 3)
		owner.write("INSERT OVERWRITE t PARTITION (k = 3) (id) VALUES (4)", 1)
		w.holds("SELECT id, k FROM t ORDER BY id", "1,1;2,2;4,3")
		owner.write("INSERT OVERWRITE t (id, k) SELECT id + 10, k FROM t WHERE id > 1", 2)
		w.holds("SELECT id, k FROM t ORDER BY id", "12,2;14,3")
	}
	owner.write("CREATE OR REPLACE TABLE plain AS SELECT 1 AS id", 1)
	owner.write("CREATE OR REPLACE TABLE plain AS SELECT id + 1 AS id FROM plain", 1)
	w.holds("SELECT * FROM plain", "2")
}

func TestMySQL8OverwriteLeavesNoOrphansInAnotherDatabase(t *testing.T) {
	for _, c := range []struct{ keys, action string }{
		{"PRIMARY KEY (id)", "CASCADE"}, {"PRIMARY KEY (id)", "SET NULL"}, {"PRIMARY KEY (id), UNIQUE (k)", "CASCADE"},
	} {
		w := newWritable(t, "mysql8")
		child := w.server.Name + "_other.child"
		w.direct(fmt.Sprintf(`CREATE TABLE t (id int, k int, %s); INSERT INTO t VALUES (1, 1), (2, 2); CREATE DATABASE %s_other;
			CREATE TABLE %s (id int, FOREIGN KEY (id) REFERENCES %[2]s.t (id) ON DELETE %[4]s); INSERT INTO %[3]s VALUES (1), (2)`,
			c.keys, w.server.Name, child, c.action))
		owner := w.as("GRANT ALL ON " + w.server.Name + ".* TO @")
		owner.refuses("INSERT OVERWRITE t PARTITION (k = 2) VALUES (3)", codes.FailedPrecondition, "not shown")
		owner.obey("INSERT OVERWRITE t SELECT * FROM t WHERE id = 1", "REFERENCES")
		owner.refuses("INSERT OVERWRITE t VALUES (1, 1)", codes.FailedPrecondition, child)
		w.holds("SELECT * FROM "+child+" LEFT JOIN t USING (id) ORDER BY id", "1,1;2,2")
		// With the privilege, a key without an action is known to be no obstacle.
		w.direct(fmt.Sprintf("DROP TABLE %s; CREATE TABLE %[1]s (id int, FOREIGN KEY (id) REFERENCES %s.t (id))", child, w.server.Name))
		owner.write("INSERT OVERWRITE t VALUES (7, 7)", 1)
	}
}

func TestMySQL8WriteNeitherRunsNorDiscardsAHiddenTrigger(t *testing.T) {
	w := newWritable(t, "mysql8")
	w.direct(`CREATE TABLE t (id int); INSERT INTO t VALUES (1); CREATE TABLE plain (id int);
		CREATE TRIGGER doubled BEFORE INSERT ON t FOR EACH ROW SET NEW.id = NEW.id * 2`)
	clerk := w.as("GRANT SELECT, INSERT, DELETE, CREATE, DROP, ALTER, LOCK TABLES ON " + w.server.Name + ".* TO @")
	clerk.refuses("INSERT OVERWRITE t SELECT * FROM t", codes.FailedPrecondition, "GRANT TRIGGER")
	clerk.write("INSERT INTO t VALUES (2)", 1)
	clerk.obey("CREATE OR REPLACE TABLE t AS SELECT 5 AS id", "TRIGGER")
	clerk.refuses("CREATE OR REPLACE TABLE t AS SELECT 5 AS id", codes.FailedPrecondition, "doubled")
	w.holds("SELECT id FROM t ORDER BY id", "1;4")
	w.holds("SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE()", "doubled")

	clerk.refuses("INSERT OVERWRITE plain VALUES (1)", codes.FailedPrecondition, "GRANT TRIGGER")
	w.direct(strings.ReplaceAll(`CREATE ROLE role_$; GRANT TRIGGER ON $.* TO role_$;
		GRANT role_$ TO clerk_$@'127.0.0.1'; SET DEFAULT ROLE role_$ TO clerk_$@'127.0.0.1'`, "$", w.server.Name))
	clerk.write("INSERT OVERWRITE plain VALUES (1)", 1)
}

func TestMySQL8Types(t *testing.T) {
	w := newWritable(t, "mysql8")
	for i, c := range mysqlMatrix {
		if c.declared != "INET6" {
			w.checkType(fmt.Sprint("t", i), c)
		}
	}
	w.direct(`SET sql_mode = ''; CREATE TABLE t (id int, doc json, day date);
		INSERT INTO t VALUES (1, '{"b":1.0,"a":2}', '1990-05-00'), (2, '10', '0000-00-00'), (3, '9', '2020-01-01')`)
	pgExpect(t, w.Gateway, `SELECT id, typeof(doc) FROM t WHERE doc = '{"a": 2, "b": 1}'`, "[[1 JSON]]")
	pgExpect(t, w.Gateway, "SELECT id FROM t WHERE id > 1 ORDER BY doc", "[[3] [2]]")
	pgExpect(t, w.Gateway, "SELECT count(day) FROM t WHERE id > 1", "[[1]]")
	w.fails("SELECT min(day) FROM t", `column "day"`, "option types")
}

func TestReplaceLeavesNoHiddenKeyPointingAtTheOldTable(t *testing.T) {
	w := newWritable(t, "mysql")
	child := w.server.Name + "_other.child"
	w.direct(fmt.Sprintf(`CREATE TABLE t (id int, KEY (id)); CREATE TABLE plain (id int); CREATE DATABASE %s_other;
		CREATE TABLE %s (id int, FOREIGN KEY (id) REFERENCES %[1]s.t (id))`, w.server.Name, child))
	owner := w.as("GRANT ALL ON " + w.server.Name + ".* TO @")
	owner.write("CREATE OR REPLACE TABLE plain AS SELECT 7 AS id", 1)
	owner.refuses("CREATE OR REPLACE TABLE t AS SELECT 7 AS id", codes.FailedPrecondition, "GRANT REFERENCES ON *.*")
	w.direct("GRANT REFERENCES ON *.* TO clerk_" + w.server.Name + "@'127.0.0.1'")
	owner.refuses("CREATE OR REPLACE TABLE t AS SELECT 7 AS id", codes.FailedPrecondition, child)
	w.hasTables("plain;t")
	w.direct("DROP TABLE " + child)
	owner.write("CREATE OR REPLACE TABLE t AS SELECT 7 AS id", 1)
}
