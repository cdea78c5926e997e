package fileformat

import (
	"context"
	"maps"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// below returns the part of a path that lies within a folder.
func below(folder, name string) (rest string, ok bool) {
	if folder == storage.Root {
		return name, name != storage.Root
	}
	return strings.CutPrefix(name, folder+"/")
}

// checkApart refuses a new table whose folder would hold another, or lie in one.
func checkApart(found *directory, at location) error {
	for _, other := range found.tables {
		if other.path == "" {
			continue
		}
		if _, holds := below(at.path, other.path); holds {
			return pushdown.Errorf(pushdown.AlreadyExists, "its folder already holds the table at %q; choose another name", other.path)
		}
		if _, within := below(other.path, at.path); within || other.path == at.path {
			return pushdown.Errorf(pushdown.AlreadyExists, "the folder %q belongs to the table %q; choose another name", other.path, other.name.Table)
		}
	}
	return nil
}

// checkSchemaSpelling keeps fin.t from meaning Fin.t where fin is a schema too.
func checkSchemaSpelling(found *directory, asked pushdown.TableName, at location) error {
	if at.name.Schema != asked.Schema && found.hasSchema(asked.Schema) {
		return invalidOption("it is in the schema %q, and %q is another; spell the schema exactly, or choose another name", at.name.Schema, asked.Schema)
	}
	return nil
}

func (d *directory) hasSchema(spelt string) bool {
	return slices.ContainsFunc(d.tables, func(at location) bool { return at.name.Schema == spelt })
}

// checkNeighbours refuses to delete the files of a table that options define
// inside this one's folder. One whose paths are the folder itself, its partitions or
// a glob over them only shows this table's own rows, as a view would.
func (s *Source) checkNeighbours(ctx context.Context, at location, own listing, removed []storage.Entry) error {
	if len(s.configured) == 0 {
		return nil
	}
	found, err := s.names.get(ctx)
	if err != nil {
		return err
	}
	for _, other := range found.tables {
		inside, isView := s.reachInto(at.path, other.options)
		if !inside {
			continue
		}
		theirs, err := newTracker(s, other, other.options).list(ctx)
		if err != nil && pushdown.CodeOf(err) != pushdown.NotFound {
			return inTable(other.name.Table, err)
		}
		for _, file := range removed {
			if theirs.holds(file.Path) && (!isView || !own.holds(file.Path)) {
				return pushdown.Errorf(pushdown.FailedPrecondition,
					"its file %q also belongs to the table %q; move that table's files, or take it out of the configuration", file.Path, other.name.Table)
			}
		}
	}
	return nil
}

// reachInto reports whether any of a table's paths starts inside a folder, and
// whether each that does starts with a wildcard or a partition.
func (s *Source) reachInto(folder string, options *tableOptions) (inside, isView bool) {
	if options == nil {
		return false, false
	}
	isView = true
	for _, given := range slices.AppendSeq(slices.Clone(options.paths), maps.Values(options.partitions)) {
		name, _ := s.roots.relative(given) // the configuration was checked
		if rest, ok := below(folder, name); ok {
			first, _, _ := strings.Cut(rest, "/")
			inside, isView = true, isView && (strings.HasPrefix(first, "*") || partitioning.IsPartition(first))
		}
	}
	return inside, isView
}

func (l listing) holds(name string) bool {
	_, found := slices.BinarySearchFunc(l.files, name, func(file storage.Entry, name string) int { return strings.Compare(file.Path, name) })
	return found
}
