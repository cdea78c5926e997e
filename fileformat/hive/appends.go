package hive

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Appends follows a snapshot for as long as gateways only append to its table, in the
// columns that it has. Such files change nothing that a further append depends on, so
// that needs no new listing. It serves one goroutine at a time.
type Appends struct {
	tables   *Tables
	arrivals *storage.Arrivals
	view     *journal.View
	// expected are the paths that the journal has announced, and that are yet to arrive.
	expected map[string]bool
}

// FollowAppends takes a snapshot of one folder, its table's columns, and what was read to make
// both. It returns nil if even an append could change those, or if no watch would show what else does.
func FollowAppends(listed tableformat.Snapshot, columns []arrow.Field, reads *storage.ReadSet) *Appends {
	s, ok := listed.(*snapshot)
	if !ok || s.record == nil || len(s.views) != 1 || s.views[s.rules.Base] == nil {
		return nil
	}
	// In another tool's table, the record has the columns that the last commit wrote.
	isSame := func(a, b arrow.Field) bool { return a.Name == b.Name && pushdown.SameType(a, b) }
	if !s.record.Created && (len(s.manifest.Files) == 0 || !slices.EqualFunc(s.record.fields, columns, isSame)) {
		return nil
	}
	a := &Appends{tables: s.tables, arrivals: reads.Arrivals(), view: s.views[s.rules.Base], expected: map[string]bool{}}
	if a.arrivals == nil {
		return nil
	}
	a.expect(a.view.Arriving())
	return a
}

func (a *Appends) expect(paths []string) {
	for _, name := range paths {
		a.expected[name] = true
	}
}

// CatchUp returns the journal as it is now, or nil from the first change that is no such append.
func (a *Appends) CatchUp(ctx context.Context) *journal.View {
	if a.view == nil {
		return nil
	}
	// A file is announced before it arrives, so the journal is read second.
	files, folders, only := a.arrivals.Take()
	var added []string
	if only {
		a.view, added, only = a.view.AfterAppends(ctx)
	}
	if a.expect(added); !only || !a.expects(ctx, folders) || !a.receive(files) {
		*a = Appends{}
	}
	return a.view
}

// expects is false where names ignore case, as a write must then know every folder.
func (a *Appends) expects(ctx context.Context, folders []string) bool {
	if len(folders) == 0 {
		return true
	}
	needed := map[string]bool{}
	for name := range a.expected {
		for name = path.Dir(name); !needed[name]; name = path.Dir(name) {
			needed[name] = true
		}
	}
	caseless, err := a.tables.isCaseless(ctx, a.view.Folder())
	return err == nil && !caseless && !slices.ContainsFunc(folders, func(folder string) bool { return !needed[folder] })
}

func (a *Appends) receive(files []string) (areExpected bool) {
	for _, name := range files {
		if !a.expected[name] {
			return false
		}
		delete(a.expected, name)
	}
	return true
}

// isCaseless tries a local file system on a table's journal, whose folder exists.
func (h *Tables) isCaseless(ctx context.Context, table string) (bool, error) {
	_, found, err := h.Journals.Probe(ctx, path.Join(table, strings.ToUpper(journal.Folder)))
	return found, err
}
