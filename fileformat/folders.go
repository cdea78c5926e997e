package fileformat

import (
	"path"
	"slices"
	"strings"

	"flightgate/partitioning"
	"flightgate/pushdown"
)

// folders chooses where in a table's folder a partition's new files go.
type folders struct {
	partitioning.Layout
	// spelt has the folders that exist, by the [partitionKey] of their values:
	// those of the first column, of the first two, and so on.
	spelt map[string]string
}

func newFolders(layout partitioning.Layout, partitions []partition) *folders {
	f := &folders{Layout: layout, spelt: map[string]string{}}
	for _, each := range partitions {
		folder, depth := "", 0
		for part := range strings.SplitSeq(strings.TrimPrefix(each.name, layout.Base+"/"), "/") {
			if partitioning.IsPartition(part) && depth < len(each.values) {
				if depth == 0 {
					f.spelt[partitionKey(nil)] = folder // plain folders may lie above the partitions
				}
				depth++
				f.spelt[partitionKey(each.values[:depth])] = path.Join(folder, part)
			}
			folder = path.Join(folder, part)
		}
	}
	return f
}

func partitionKey(values []pushdown.Value) string {
	var key strings.Builder
	for _, value := range values {
		key.WriteString(value.SQL() + ",")
	}
	return key.String()
}

// of keeps to the folders that exist as far as they go, so that month=01 gets
// no month=1 beside it.
func (f *folders) of(values []pushdown.Value) (string, error) {
	depth := len(values)
	for depth > 0 && f.spelt[partitionKey(values[:depth])] == "" {
		depth--
	}
	rest, err := partitioning.Folder(f.names()[depth:], values[depth:], f.NullMarker)
	return path.Join(f.spelt[partitionKey(values[:depth])], rest), err
}

func (f *folders) names() (names []string) {
	for _, column := range f.Columns {
		names = append(names, column.Name)
	}
	return names
}

func (f *folders) nulls() (values []pushdown.Value) {
	for _, column := range f.Columns {
		values = append(values, pushdown.NullValue(column.Type))
	}
	return values
}

func (f *folders) index(name string) int {
	return slices.IndexFunc(f.Columns, func(column partitioning.Column) bool { return pushdown.SameName(column.Name, name) })
}
