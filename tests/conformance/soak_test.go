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
