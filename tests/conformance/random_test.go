package conformance

import (
	"path/filepath"
	"reflect"
	"testing"

	"flightgate/fileformat"
	"flightgate/tests/harness"
)

func TestRandomQueriesNoticeOneWrongRow(t *testing.T) {
	r, native, dir := round{Fixture{}.randomColumns(), 100, 1}, NewNative(t), t.TempDir()
	native.Exec(t, createRandomTables(r.columns, r.rows, r.seed))
	for _, table := range randomTables {
		native.Exec(t, "COPY (FROM "+table.Name+" WHERE id <> 7) TO "+Literal(filepath.Join(dir, table.Name+".parquet")))
	}
	source, err := fileformat.Open(dir, fileformat.Options{})
	harness.Must(t, err)
	g := Serve(t, native, source)
	var count tally
	for shape := 1; count.mismatched < 3; shape++ {
		if g.checkShape(r, shape, allModesEvery, &count); shape == 40 {
			t.Fatalf("a row is missing from every table, yet: %v", &count)
		}
	}
}

// A reproduction names only a seed and a shape.
func TestAShapeIsTheSameEachTime(t *testing.T) {
	r := round{Fixture{}.randomColumns(), 100, 1}
	for shape := range 500 {
		if first, second := r.cases(shape), r.cases(shape); !reflect.DeepEqual(first, second) {
			t.Fatalf("shape %d gave %v, then %v", shape, first, second)
		}
	}
}
