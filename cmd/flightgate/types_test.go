package main

import (
	"database/sql"
	"path/filepath"
	"testing"
)

func TestADatabasesOrderAndDeclaredTypesPassThroughTwoGateways(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE TABLE t (mixed, price DECIMAL(9,2)); INSERT INTO t VALUES (100, 1.5), ('a', 2), (9, 3)")
	must(t, err)
	must(t, db.Close())
	up := "up=" + urlIn(serve(t, "sqlite:"+path+"?types.t=price DOUBLE"), "grpc")
	flightgate(t, "", "query", "--source", up, "-f", "csv", "FROM t ORDER BY mixed DESC").prints("mixed,price\na,2.0\n100,1.5\n9,3.0\n")
}
