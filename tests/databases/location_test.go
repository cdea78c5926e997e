package databases_test

import (
	"net/url"
	"strings"
	"testing"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
	"flightgate/pushdown"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// underPolicy serves one database twice, as db and twin, to a user who reads and writes
// both, but only some rows of the guarded tables of db.
func underPolicy(t *testing.T, open func(string, jdbc.Options) (pushdown.Source, error), address string, guarded ...string) *catalog.Catalog {
	var mounts []catalog.Mount
	for _, name := range []string{"db", "twin"} {
		source, err := open(address, jdbc.Options{})
		harness.Must(t, err)
		t.Cleanup(func() { harness.Must(t, source.Close()) })
		mounts = append(mounts, catalog.Mount{Name: name, Source: source, Writable: true})
	}
	grants := []auth.Grant{{Privilege: auth.Read}, {Privilege: auth.Write}, {Privilege: auth.Read, On: []string{"db", "published"}}}
	for _, table := range guarded {
		grants = append(grants, auth.Grant{Privilege: auth.Read, On: []string{"db", table}, Where: "id = 1"})
	}
	tables, err := catalog.New()
	harness.Must(t, err)
	harness.Must(t, tables.Replace(&auth.Policy{
		Members: map[string]auth.Member{"ana": {Roles: []string{"some"}}}, Roles: map[string][]auth.Grant{"some": grants},
	}, mounts...))
	return tables
}

// wantAccess checks that each table is "open", "filtered", "denied" or "suspended", and that
// only an open one may be overwritten.
func wantAccess(t *testing.T, tables *catalog.Catalog, want map[string]string) {
	t.Helper()
	ana := auth.Principal{Name: "ana"}
	for name, wanted := range want {
		_, err := tables.Resolve(t.Context(), ana, catalog.Place{}, strings.Split(name, ".")...)
		got := "open"
		if err != nil {
			got = err.Error()
		}
		for words, outcome := range map[string]string{"cannot be applied here": "filtered", "past their policy": "denied", "suspended": "suspended"} {
			if strings.Contains(got, words) {
				got = outcome
			}
		}
		if got != wanted {
			t.Errorf("%s: got %s, want %s", name, got, wanted)
		}
		target, err := tables.Target(ana, catalog.Place{}, strings.Split(name, ".")...)
		harness.Must(t, err)
		if err := target.MayRemoveRows(t.Context()); (err == nil) != (wanted == "open") {
			t.Errorf("%s is %s, and an overwrite gives %v", name, wanted, err)
		}
	}
}

func TestPostgresPolicyFollowsTheRows(t *testing.T) {
	services.EachPostgres(t, func(t *testing.T, db *services.Database) {
		db.Exec(`CREATE TABLE sales (id int, y int) PARTITION BY LIST (y);
			CREATE SCHEMA parts;
			CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1) PARTITION BY LIST (id);
			CREATE TABLE parts.sales_1_1 PARTITION OF sales_1 FOR VALUES IN (1);
			CREATE TABLE people (id int); CREATE TABLE staff () INHERITS (people); CREATE TABLE guests () INHERITS (people);
			CREATE TABLE items (id int);
			CREATE VIEW direct AS SELECT id AS n FROM sales; CREATE VIEW nested AS SELECT 1 FROM items, direct;
			CREATE VIEW of_part AS TABLE parts.sales_1_1; CREATE MATERIALIZED VIEW copied AS TABLE sales;
			CREATE VIEW published AS SELECT count(*) FROM sales; CREATE VIEW harmless AS SELECT abs(id) AS id FROM items;
			CREATE FUNCTION top() RETURNS int STABLE LANGUAGE sql AS 'SELECT max(id) FROM sales';
			CREATE VIEW called AS SELECT top();
			CREATE FUNCTION least_id() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT min(id) FROM sales';
			CREATE VIEW believed AS SELECT least_id();
			CREATE VIEW as_xml AS SELECT query_to_xml('TABLE sales', true, false, '')::text;
			CREATE VIEW sampled AS SELECT histogram_bounds::text FROM pg_stats`)
		tables := underPolicy(t, postgres.Open, db.URL, "sales", "staff")
		wantAccess(t, tables, map[string]string{
			"db.sales": "filtered", "db.sales_1": "filtered", "db.parts.sales_1_1": "filtered", "db.SALES_1": "filtered",
			"db.staff": "filtered", "db.people": "denied", "db.guests": "open", "db.items": "open",
			"db.direct": "denied", "db.nested": "denied", "db.of_part": "denied", "db.copied": "denied", "db.called": "denied",
			"db.believed": "denied", "db.as_xml": "denied", "db.sampled": "denied",
			"db.published": "open", "db.harmless": "open", "twin.sales": "denied", "twin.sales_1": "denied", "twin.items": "open",
		})
		db.Exec("CREATE TABLE sales_2 PARTITION OF sales FOR VALUES IN (2); CREATE OR REPLACE VIEW harmless AS SELECT id FROM sales")
		wantAccess(t, tables, map[string]string{"db.sales_2": "filtered", "db.harmless": "denied"})
		db.Exec("ALTER TABLE sales RENAME TO renamed")
		wantAccess(t, tables, map[string]string{"db.renamed": "suspended"})
		wantAccess(t, tables, map[string]string{"db.items": "suspended", "db.staff": "filtered", "db.published": "open"})
	})
}

func TestMySQLPolicyFollowsTheRows(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec("CREATE TABLE sales (id int); CREATE TABLE items (id int); CREATE TABLE `o``d'd` (id int);" +
		"CREATE VIEW direct AS SELECT 'it''s `' AS a, '\\\\' AS b, (SELECT max(id) FROM sales s) AS n;" +
		"CREATE VIEW nested AS SELECT 1 FROM items, direct; CREATE VIEW odd AS SELECT 1 FROM `o``d'd`;" +
		"CREATE VIEW published AS SELECT count(*) FROM sales; CREATE VIEW harmless AS SELECT abs(id) FROM items;" +
		"CREATE FUNCTION top() RETURNS int READS SQL DATA RETURN (SELECT max(id) FROM sales); CREATE VIEW called AS SELECT top()")
	wantAccess(t, underPolicy(t, mysql.Open, db.URL, "sales", "o`d'd"), map[string]string{
		"db.sales": "filtered", "db.items": "open", "db.direct": "denied", "db.nested": "denied", "db.odd": "denied", "db.called": "denied",
		"db.published": "open", "db.harmless": "open", "twin.sales": "denied", "twin.items": "open",
	})

	t.Cleanup(func() { db.Exec("DROP DATABASE unseen; DROP USER partial@'127.0.0.1'") })
	db.Exec("CREATE DATABASE unseen; CREATE VIEW unseen.middle AS SELECT id FROM sales; CREATE VIEW around AS SELECT 1 FROM items, unseen.middle;" +
		"CREATE VIEW dated AS SELECT extract(year FROM i.id) AS y FROM items i;" +
		"CREATE USER partial@'127.0.0.1' IDENTIFIED BY 'secret'; GRANT SELECT, SHOW VIEW ON * TO partial@'127.0.0.1'")
	partial, err := url.Parse(db.URL)
	harness.Must(t, err)
	partial.User = url.UserPassword("partial", "secret")
	wantAccess(t, underPolicy(t, mysql.Open, partial.String(), "sales"), map[string]string{"db.around": "denied", "db.dated": "open"})
}
