package databases_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// pgLoopback defines a foreign server that is the database itself.
func pgLoopback(t *testing.T, db *services.Database) string {
	address, err := url.Parse(db.URL)
	harness.Must(t, err)
	return fmt.Sprintf(`CREATE EXTENSION postgres_fdw;
		CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%s', dbname '%s');
		CREATE USER MAPPING FOR CURRENT_USER SERVER self OPTIONS (user '%s', password '%s');`,
		address.Port(), db.Name, address.User.Username(), db.Password)
}

func TestPostgresSplitsOnlyPlainHeaps(t *testing.T) {
	byID := jdbc.Options{Tables: map[string]jdbc.TableOptions{}}
	sums := map[string]int64{"accounts": pgTotal, "spanning": pgTotal + 7, "other": pgTotal, "chosen": pgTotal / 2}
	for name := range sums {
		byID.Tables[name] = jdbc.TableOptions{PartitionColumn: "id"}
	}
	services.EachPostgres(t, func(t *testing.T, db *services.Database) {
		db.Exec(pgLoopback(t, db) + pgAccounts + `; CREATE TABLE spanning AS TABLE accounts; ANALYZE spanning;
			CREATE TABLE far AS SELECT 0 AS id, 7::int8 AS balance, '' AS filler;
			CREATE FOREIGN TABLE heir () INHERITS (spanning) SERVER self OPTIONS (table_name 'far');
			CREATE ACCESS METHOD unknown TYPE TABLE HANDLER heap_tableam_handler; CREATE TABLE other USING unknown AS TABLE accounts;
			CREATE VIEW chosen AS SELECT id, balance FROM accounts ORDER BY random() LIMIT 6000; ANALYZE accounts, other`)
		for _, options := range []jdbc.Options{{}, byID} {
			g := pgServe(t, db.URL, options, "")
			for name, sum := range sums {
				endpoints := pgPlan(t, g, "SELECT balance FROM "+name)
				if pgExpectSum(t, g, endpoints, sum); len(endpoints) > 1 != (name == "accounts") {
					t.Errorf("%s has %d endpoints", name, len(endpoints))
				}
			}
		}
	})
}

func TestPostgresNotNullThatIsNotValid(t *testing.T) {
	db := services.Postgres18(t)
	db.Exec(`CREATE TABLE t (x int); CREATE TABLE parted (x int, k int) PARTITION BY LIST (k); CREATE TABLE part PARTITION OF parted DEFAULT;
		INSERT INTO t VALUES (5), (NULL), (9); INSERT INTO parted SELECT x, 1 FROM t;
		ALTER TABLE t ADD CONSTRAINT c NOT NULL x NOT VALID; ALTER TABLE parted ADD CONSTRAINT c NOT NULL x NOT VALID`)
	g := pgServe(t, db.URL, jdbc.Options{}, "")
	for _, table := range []string{"t", "parted", "part"} {
		pgExpect(t, g, "SELECT x FROM "+table+" ORDER BY x DESC LIMIT 1", "[[9]]")
		pgExpect(t, g, "SELECT x IS NULL FROM (SELECT x FROM "+table+" ORDER BY x NULLS FIRST LIMIT 1)", "[[true]]")
	}
}

func TestPostgresTrustsOnlyWhatIsEnforced(t *testing.T) {
	const greatest = "SELECT x FROM t ORDER BY x DESC LIMIT 1"
	services.EachPostgres(t, func(t *testing.T, db *services.Database) {
		db.Exec(pgLoopback(t, db) + `CREATE TABLE t (x int NOT NULL); INSERT INTO t VALUES (5), (9);
			CREATE TABLE near (x int, s text); INSERT INTO near VALUES (5, 'a'), (NULL, 'B'), (9, 'c');
			CREATE FOREIGN TABLE far (x int NOT NULL, s text COLLATE "C", plain text OPTIONS (column_name 's'))
			SERVER self OPTIONS (table_name 'near');
			CREATE COLLATION public."C" (provider = icu, locale = 'en'); CREATE TABLE posing AS SELECT s COLLATE public."C" AS s FROM near`)
		g := pgServe(t, db.URL, jdbc.Options{}, "")
		pgExpect(t, g, "SELECT x FROM far ORDER BY x DESC LIMIT 1", "[[9]]")
		pgExpect(t, g, "SELECT s FROM far WHERE s < 'a'", "[[B]]")
		pgExpect(t, g, "SELECT plain FROM far WHERE plain < 'a'", "[[B]]")
		pgExpect(t, g, "SELECT min(s), min(plain) FROM far", "[[B B]]")
		pgExpect(t, g, "SELECT s FROM posing WHERE s < 'a'", "[[B]]")

		if sql := g.Explain(t, greatest).Get("remote SQL"); strings.Contains(sql, "NULLS") {
			t.Errorf("no ordinary index serves %s", sql)
		}
		db.Exec("ALTER TABLE t ALTER x DROP NOT NULL; INSERT INTO t VALUES (NULL)")
		result, _, err := g.Query(conformance.Case{SQL: greatest})
		if got := fmt.Sprint(result.Rows); err == nil && got != "[[9]]" || err != nil && !strings.Contains(err.Error(), "run the query again") {
			t.Errorf("just after DROP NOT NULL: %s, %v", got, err)
		}
		pgExpect(t, g, greatest, "[[9]]")
	})
}
