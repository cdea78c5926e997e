package hive

import (
	"path"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"flightgate/fileformat/tableformat"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// folders chooses where in a table's folder a partition's new files go.
type folders struct {
	partitioning.Layout
	// spelt has the folders that exist, by the [partitioning.Key] of their values:
	// those of the first column, of the first two, and so on.
	spelt map[string]string
	// caseless says that the file system takes k=a and k=A for one folder, as
	// macOS does. Then taken has the spelling of each, by its folded name.
	caseless bool
	taken    map[string]string
}

func spellFolders(layout partitioning.Layout, partitions []tableformat.Partition) map[string]string {
	spelt := map[string]string{}
	for _, each := range partitions {
		folder, depth := "", 0
		for part := range strings.SplitSeq(strings.TrimPrefix(each.Name, layout.Base+"/"), "/") {
			if partitioning.IsPartition(part) && depth < len(each.Values) {
				if depth == 0 {
					spelt[partitioning.Key(nil)] = folder // plain folders may lie above the partitions
				}
				depth++
				spelt[partitioning.Key(each.Values[:depth])] = path.Join(folder, part)
			}
			folder = path.Join(folder, part)
		}
	}
	return spelt
}

// of keeps to the folders that exist as far as they go, so that month=01 gets
// no month=1 beside it.
func (f *folders) of(values []pushdown.Value) (string, error) {
	depth := len(values)
	for depth > 0 && f.spelt[partitioning.Key(values[:depth])] == "" {
		depth--
	}
	rest, err := partitioning.Folder(partitioning.Names(f.Columns)[depth:], values[depth:], f.NullMarker)
	folder := path.Join(f.spelt[partitioning.Key(values[:depth])], rest)
	if err == nil && f.caseless && rest != "" {
		err = f.take(folder)
	}
	return folder, err
}

// take refuses a new folder whose rows would read back with another's value.
func (f *folders) take(folder string) error {
	fold := func(name string) string { return cases.Fold().String(norm.NFD.String(name)) }
	if f.taken == nil {
		f.taken = map[string]string{}
		for _, existing := range f.spelt {
			f.taken[fold(existing)] = existing
		}
	}
	for ; folder != "."; folder = path.Dir(folder) {
		if other, ok := f.taken[fold(folder)]; ok && other != folder {
			return pushdown.Errorf(pushdown.InvalidArgument, "this file system takes the partitions %q and %q for one folder; "+
				"spell the values alike, as with lower(), or partition by another column", other, folder)
		}
		f.taken[fold(folder)] = folder
	}
	return nil
}
