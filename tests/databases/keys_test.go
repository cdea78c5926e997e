package databases_test

import (
	"fmt"
	"slices"
	"testing"

	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
	"flightgate/pushdown"
	"flightgate/tests/services"
)

func TestDeclaredKeys(t *testing.T) {
	for name, product := range map[string]struct {
		start func(testing.TB) *services.Database
		open  func(string, jdbc.Options) (pushdown.Source, error)
	}{"postgres": {services.Postgres, postgres.Open}, "mariadb": {services.MariaDB, mysql.Open}} {
		t.Run(name, func(t *testing.T) {
			database := product.start(t)
			database.Exec("CREATE TABLE parent (a INT, b INT, u INT UNIQUE, PRIMARY KEY (b, a))")
			database.Exec("CREATE TABLE child (x INT, y INT, CONSTRAINT up FOREIGN KEY (y, x) REFERENCES parent (b, a) ON UPDATE SET NULL ON DELETE CASCADE)")
			source, err := product.open(database.URL, jdbc.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = source.Close() }()
			foreign := []string{"1 child.y up parent.b SET NULL CASCADE", "2 child.x up parent.a SET NULL CASCADE"}
			wantKeys(t, source, "child", foreign...)
			wantKeys(t, source, "parent", foreign[0], "1 parent.b", foreign[1], "2 parent.a")
		})
	}
}

func wantKeys(t *testing.T, source pushdown.Source, name string, want ...string) {
	t.Helper()
	table, err := source.Table(t.Context(), pushdown.TableName{Table: name})
	if err != nil {
		t.Fatal(err)
	}
	keys, err := table.(pushdown.Keyed).Keys(t.Context())
	var got []string
	for _, key := range keys {
		line := fmt.Sprintf("%d %s.%s", key.Position, key.Table.Table, key.Column)
		if to := key.References; to != nil {
			line += fmt.Sprintf(" %s %s.%s %s %s", key.Key, to.Table.Table, to.Column, key.OnUpdate, key.OnDelete)
		}
		got = append(got, line)
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
	}
}
