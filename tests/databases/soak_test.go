package databases_test

import (
	"testing"

	"flightgate/tests/conformance"
)

func TestSoak(t *testing.T) {
	conformance.Soak(t, "sqlite", sqliteFixture(false, nil), sqliteIndexed())
	conformance.Soak(t, "postgres", pgFixture("text", unprepared), pgIndexed())
	conformance.Soak(t, "mysql", mysqlFixture("VARCHAR(255)", unprepared), mysqlIndexed())
}
