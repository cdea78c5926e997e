package hive

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// views are the journals that a listing depends on, by their tables' folders.
type views map[string]*journal.View

func (h *Tables) journalAt(folder string) journal.Journal { return journal.At(h.Journals, folder) }

// journalFolders returns the table's own folder and, for each of its paths, the
// folders on the way that could be another table's.
func (h *Tables) journalFolders(table tableformat.Table) []string {
	folders := map[string]bool{}
	if table.Path != "" && !table.IsFile {
		folders[table.Path] = true
	}
	for _, given := range table.Options.Locations() {
		name, _ := h.Lister.Store.Relative(given) // a bad path fails the listing
		folder := storage.Root
		for depth, part := range strings.Split(name, "/") {
			if depth == TableDepth || strings.ContainsAny(part, "*?[{=") || listing.FormatByName(part) != nil || partitioning.Hidden(part) {
				break
			}
			folder = path.Join(folder, part)
			folders[folder] = true
		}
		folders[storage.Root] = true
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(folders)), func(folder string) bool { return h.drafts[folder] != nil })
}

func (h *Tables) takeViews(ctx context.Context, table tableformat.Table, earlier views) (views, error) {
	folders, taken := h.journalFolders(table), views{}
	found, err := parallel.Map(ctx, h.Lister.Store.Workers(), folders, func(folder string) (*journal.View, error) {
		return h.journalAt(folder).View(ctx, earlier[folder])
	})
	for i, view := range found {
		taken[folders[i]] = view
	}
	return taken, err
}

// manifest confirms the views after a walk, and leaves out the files that they hide.
func (v views) manifest(ctx context.Context, found *listing.Found, of *format.Format) (*tableformat.Manifest, error) {
	for _, view := range v {
		if err := view.Confirm(ctx); err != nil {
			return nil, err
		}
		found.Hide(view.Hides)
	}
	return found.Manifest(ctx, of)
}

func (v views) areCurrent(ctx context.Context) bool {
	for _, view := range v {
		if !view.Current(ctx) {
			return false
		}
	}
	return true
}

// listFolder sorts out a folder's files as a table that is written would, less those
// that the views hide and those in the folders to leave out.
func (h *Tables) listFolder(ctx context.Context, folder string, known views, leaveOut map[string]bool) (*tableformat.Manifest, error) {
	found, err := h.Lister.Walk(ctx, folder, leaveOut)
	if err != nil {
		return nil, err
	}
	return known.manifest(ctx, found, formats.Default)
}

// record is what a journal says of its table.
type record struct {
	*journal.Table
	fields []arrow.Field
	keys   []partitioning.Column
}

func readRecord(table *journal.Table) (*record, error) {
	reader, err := pushdown.Recovering(func() (*ipc.Reader, error) { return ipc.NewReader(bytes.NewReader(table.Schema)) })
	if err != nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the schema in its journal is damaged: %w", err)
	}
	defer reader.Release()
	read := &record{Table: table, fields: reader.Schema().Fields()}
	read.keys, err = tableformat.KeysNamed(read.fields, table.PartitionBy)
	return read, err
}

func newRecord(fields []arrow.Field, partitionBy []string) (*journal.Table, error) {
	table := &journal.Table{PartitionBy: partitionBy}
	for _, field := range fields {
		table.Columns = append(table.Columns, pushdown.QuoteName(field.Name)+" "+pushdown.TypeName(field))
	}
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close()
	table.Schema = stream.Bytes()
	return table, err
}

// State is what a folder's journal says of it.
type State int

// The states.
const (
	Unrecorded State = iota // its contents decide what it is
	Recorded                // it is a table, even without files
	Absent                  // its table is dropped, or not yet committed
)

// IsRecorded is false in doubt.
func (h *Tables) IsRecorded(ctx context.Context, folder string) bool {
	view, err := h.journalAt(folder).View(ctx, nil)
	return err == nil && view.Table() != nil
}

// StateOf also returns the files that a dropped table had skipped, and so left behind.
func (h *Tables) StateOf(ctx context.Context, folder string, held listing.Contents) (_ State, remnants []tableformat.Skipped) {
	switch view, err := h.journalAt(folder).View(ctx, nil); {
	case err != nil, view.Table() != nil: // the error fails the table later
		return Recorded, nil
	case len(held.Files)+len(held.Folders) == 0, view.Absent() && view.Unfinished():
		return Absent, nil
	case view.Absent(): // a walk sees through the empty folders that some S3 servers go on listing
		if left, err := h.listFolder(ctx, folder, nil, nil); err == nil && len(left.Files) == 0 {
			return Absent, left.Skipped
		}
	}
	return Unrecorded, nil
}

// Recover clears up after writers that died, in some folders that have journals.
func (h *Tables) Recover(ctx context.Context, folders []string) error {
	err := journal.ResumePurges(ctx, h.Journals)
	for _, folder := range folders {
		_, failure := pushdown.Recovering(func() (any, error) { return nil, h.journalAt(folder).Recover(ctx) })
		err = errors.Join(err, failure)
	}
	return err
}
