package conformance_test

import (
	"testing"

	"flightgate/pushdown"
	"flightgate/tests/conformance"
)

func TestSoak(t *testing.T) {
	for name, write := range writers {
		conformance.Soak(t, "parquet-"+name, new(meter).fixture(write))
	}
	conformance.Soak(t, "delta", deltaFixture)
	conformance.Soak(t, "csv", csvFixture())
	conformance.Soak(t, "json", jsonFixture())
	conformance.Soak(t, "s3", conformance.Fixture{Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
		return newRemote(t).fixture(withArrow).Store(t, native, tables)
	}})
}

// DuckDB 2.0.0 drops these limits on native tables, so the counts are written out.
func TestLimitSurvivesUnderratedJoins(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, "CREATE TABLE many AS FROM range(300) r(id); CREATE TABLE few AS FROM range(5) r(id)")
	g := conformance.Serve(t, native, new(meter).fixture(asWritten).Store(t, native, []conformance.Table{{Name: "many"}, {Name: "few"}}))
	for _, join := range []string{
		"many a LEFT JOIN few b ON a.id = b.id AND b.id > 300",
		"many a LEFT JOIN (FROM few WHERE id > 300) b ON a.id = b.id",
		"range(50) a(id) LEFT JOIN (FROM few WHERE id % 9 > 7) b ON a.id = b.id",
		"many a, (SELECT NULL::BIGINT AS id) b WHERE a.id > ANY (FROM range(2))",
		"(SELECT NULL::BIGINT AS id FROM many a WHERE a.id > ANY (FROM range(2))) b",
		"(SELECT NULL::BIGINT AS id FROM many a WHERE a.id > ANY (FROM few WHERE id % 2 = 0 LIMIT 2)) b",
	} {
		g.Check(t, conformance.Case{
			SQL:    "SELECT b.id FROM " + join + " LIMIT 3",
			Native: "SELECT NULL::BIGINT AS id FROM range(3)",
		})
	}
}
