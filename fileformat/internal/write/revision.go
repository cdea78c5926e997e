package write

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Revision is one statement's exchange of some of a table's files for new ones, within
// a transaction. All but Commit and Close may be called concurrently.
type Revision interface {
	// Table is the version whose files are exchanged.
	Table() *table.Table
	// Files returns the options for a writer of new files, whose batches have some of the
	// table's columns, typed as in [pushdown.Write]. There may be any number of such writers.
	Files(schema *arrow.Schema) (fanout.Options, error)
	// Rewrite removes files whose rows are stored anew, unless that would lose something.
	Rewrite(files ...storage.Entry) error
	// Remove removes files with all of their rows, and opens none.
	Remove(files ...storage.Entry)
	// NoteInserts says that rows are added because the table lacked them. Two
	// concurrent transactions that do so conflict, as they may add the same.
	NoteInserts()
	// Commit adds the exchange to the transaction. Every writer must have finished.
	Commit() error
	// Close discards the new files, unless they were committed. Abort their writers after it.
	Close() error
}

type revision struct {
	staging

	mu       sync.Mutex
	encoding format.Encoding // of the last files, or else of the table's own columns
	change   tableformat.Change
}

// Revise starts an edit or a compaction. Its errors do not name the table.
func Revise(ctx context.Context, target Target, operation journal.Operation) (_ Revision, err error) {
	r := &revision{staging: staging{target: target, table: target.Table, ctx: ctx}}
	if err = cmp.Or(r.extend(operation), r.chooseOptions()); err != nil {
		return nil, err
	}
	if r.stage, err = target.Draft.Stage(ctx, r.plan); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *revision) Table() *table.Table { return r.table }

func (r *revision) Files(schema *arrow.Schema) (fanout.Options, error) {
	options, _, err := r.optionsFor(schema, func([]pushdown.Value) {})
	if err != nil {
		return options, err
	}
	encoding, err := options.Encoder.NewEncoding(options.Target)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.encoding = encoding
	return options, err
}

func (r *revision) lastEncoding() format.Encoding {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.encoding
}

func (r *revision) Rewrite(files ...storage.Entry) error {
	if r.lastEncoding() == nil {
		if _, err := r.Files(r.table.Schema()); err != nil {
			return err
		}
	}
	err := r.checkFiles(files, r.lastEncoding(), func(storage.Entry) bool { return true })
	if err == nil {
		r.Remove(files...)
	}
	return err
}

func (r *revision) Remove(files ...storage.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.change.Removed = append(r.change.Removed, files...)
}

func (r *revision) NoteInserts() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.change.Inserts = true
}

func (r *revision) Commit() error {
	slices.SortFunc(r.change.Removed, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	r.change.Removed = slices.CompactFunc(r.change.Removed, func(a, b storage.Entry) bool { return a.Path == b.Path })
	if err := r.target.Allow(r.ctx, &r.table.Manifest, r.change.Removed); err != nil {
		return err
	}
	return r.stage.Commit(r.change)
}

func (r *revision) Close() error {
	r.stage.Cancel()
	return nil
}
