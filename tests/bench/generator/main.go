// Command generator runs SQL from its arguments, and prints the last one's only value. DuckDB's Go
// build has the generators and queries of TPC-H and TPC-DS, and its Python build does not.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "github.com/duckdb/duckdb-go/v2"
)

func main() {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		log.Fatal(err)
	}
	statements, last := os.Args[1:len(os.Args)-1], os.Args[len(os.Args)-1]
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			log.Fatal(err)
		}
	}
	var value string
	if err := db.QueryRow(last).Scan(&value); err != nil {
		log.Fatal(err)
	}
	fmt.Println(value)
}
