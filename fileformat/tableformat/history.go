package tableformat

import (
	"context"

	"flightgate/internal/storage"
)

// History is a [Snapshot] that can list the commits which led to it. Without one,
// a stream tells a new file from a rewrite of old ones only by its rows.
type History interface {
	// Changes returns the commits after some positions, which an earlier call gave.
	// For a reader that knows no file yet, it may leave out all but the latest.
	Changes(ctx context.Context, after Positions, knowsFiles bool) (Changes, error)
}

// Positions has the last commit that was followed in each of a table's logs, by the
// quoted folder of the log's table. Streams store them.
type Positions map[string]Position

// Position is a commit in a log.
type Position struct {
	Number int64 `json:"number"`
	// Writer tells the commit from that of a later table of the same name.
	Writer string `json:"writer,omitempty"`
}

// Changes is a stretch of a table's history.
type Changes struct {
	Commits []Commit
	// Reached has the positions that moved.
	Reached Positions
	// Gap, if set, says which commits the log no longer has. Then none is listed.
	Gap error
}

// Commit is what one commit did to a table's files, by their paths.
type Commit struct {
	Added, Removed []string
	// NewRows says that the added rows are new, even if they equal earlier ones.
	NewRows bool
	// SameRows says that it only moved rows between files. Of the removed files, the
	// snapshot can still place those that are Retained.
	SameRows bool
	Retained []string
	// Retired has the removed files of such a commit as they were listed, if they are kept
	// aside for a while. They are then read by that path and version.
	Retired []storage.Object
	// Edited says that it updated or deleted rows of the removed files, even if it added none.
	Edited bool
}
