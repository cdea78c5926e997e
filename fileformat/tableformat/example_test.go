package tableformat_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

var (
	bigint  = pushdown.Type{Kind: pushdown.BigInt}
	varchar = pushdown.Type{Kind: pushdown.Varchar}
)

// orders is a snapshot, as a loader would make it from a log: for each file, its
// region and its least and greatest id.
type orders map[string]struct {
	region   string
	min, max int64
}

var version7 = orders{"a.parquet": {"eu", 1, 99}, "b.parquet": {"us", 1, 500}, "c.parquet": {"eu", 100, 199}}

func (o orders) Manifest() *tableformat.Manifest {
	manifest := &tableformat.Manifest{Format: parquet.Format}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		manifest.Files = append(manifest.Files, tableformat.LoggedFile(name, 4096, time.Unix(0, 0)))
	}
	return manifest
}

func (o orders) Schema() (*tableformat.Schema, error) {
	return &tableformat.Schema{
		Columns: []arrow.Field{bigint.Field("id")}, Origin: "from version 7",
		Keys: []partitioning.Column{{Name: "region", Type: varchar}}, Partitioner: o,
	}, nil
}

func (o orders) Partition(path string) string { return o[path].region }

func (o orders) Values(path string) ([]pushdown.Value, error) {
	return []pushdown.Value{pushdown.BytesValue(varchar, []byte(o[path].region))}, nil
}

func (o orders) Statistics(path string) *tableformat.Statistics {
	least, most := pushdown.IntValue(bigint, o[path].min), pushdown.IntValue(bigint, o[path].max)
	return &tableformat.Statistics{Rows: -1, Bounds: func(pushdown.Path) pushdown.Bounds { return pushdown.Bounds{Min: &least, Max: &most} }}
}

func (o orders) Same(tableformat.Snapshot) bool { return false }
func (o orders) Outdated(context.Context) bool  { return false }

// The partition's value settles one filter, and the bounds rule out another file.
func ExampleIndex_Match() {
	schema, _ := version7.Schema()
	index, _ := tableformat.NewIndex(version7, version7.Manifest().Files, schema.Partitioner, []string{"region"})
	for file := range index.Match([]pushdown.Expr{
		pushdown.Predicate(pushdown.Equal, pushdown.ColumnExpr(varchar, "region"), pushdown.LiteralExpr(pushdown.BytesValue(varchar, []byte("eu")))),
		pushdown.Predicate(pushdown.Greater, pushdown.ColumnExpr(bigint, "id"), pushdown.LiteralExpr(pushdown.IntValue(bigint, 150))),
	}) {
		fmt.Println(file.Path, file.Partition.Name, file.Residual)
	}
	// Output: c.parquet eu [id > 150]
}

// A commit checks under its lock that a write removes only what it saw.
func ExampleChange_Check() {
	change := tableformat.Change{Replaces: func(path string) bool { return strings.HasPrefix(path, "eu/") }}
	file := func(path string) storage.Entry { return storage.Entry{Object: storage.Object{Path: path}} }
	change.Removed = change.Among([]storage.Entry{file("eu/a"), file("us/a")})

	fmt.Println(change.Check([]storage.Entry{file("eu/a"), file("us/a"), file("us/b")}))
	fmt.Println(change.Check([]storage.Entry{file("eu/a"), file("eu/b"), file("us/a")}))
	// Output:
	// <nil>
	// file "eu/b" was added meanwhile, so the table was left as it is; run the statement again
}
