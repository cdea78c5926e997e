package write

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/table"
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

var _ pushdown.Writer = (*Writer)(nil)
