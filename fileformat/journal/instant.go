package journal

import (
	"context"
	"errors"
	"time"

	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

// Instant is one moment in the journals of a store's tables, which are read one after
// another. The zero value has all of a joint commit or none of it, and otherwise takes
// each table as it comes.
type Instant struct {
	// Fixed also leaves out the commits made after the first table was read, by their writers' clocks.
	Fixed bool

	began time.Time
	// isLater has the verdict on each writer that was met, so that it holds for all of its tables.
	isLater map[string]bool
	cursors []*cursor
}

// cursor is how far a journal is known.
type cursor struct {
	*View
	number int64
}

// Start makes the instant now, unless a table has been read.
func (n *Instant) Start() {
	if n.isLater == nil {
		n.isLater, n.began = map[string]bool{}, time.Now()
	}
}

// Rewind returns a view as of the instant, and the commits that it undoes, newest first.
// It fails if their files are gone.
func (n *Instant) Rewind(ctx context.Context, v *View) (*View, []tableformat.Commit, error) {
	if n.isLater == nil {
		n.Start()
		n.isLater[v.state.Writer] = v.state.Step != committed
		n.cursors = append(n.cursors, &cursor{v, v.head.number})
		return v, nil, nil
	}
	if err := n.catchUp(ctx); err != nil {
		return nil, nil, err
	}
	var undone []tableformat.Commit
	at := head{v.state, v.head.number, v.head.version}
	for at.number > 0 && (at.Step != committed || n.judge(at.entry)) {
		if at.Step == committed {
			if !at.Operation.keepsTable() || len(at.Removed) > 0 && at.Operation != Compact {
				return nil, nil, pushdown.Errorf(pushdown.Aborted,
					"another writer's %s has changed it since the transaction began; run the transaction again", at.Operation)
			}
			undone = append(undone, v.journal.describe(at.entry))
		}
		var err error
		if at.number == 1 {
			at = head{}
		} else if at, err = v.journal.read(ctx, at.number-1); err != nil {
			return nil, nil, err
		}
	}
	n.cursors = append(n.cursors, &cursor{v, v.head.number})
	if len(undone) == 0 {
		return v, nil, nil
	}
	return &View{journal: v.journal, head: at, state: at.entry, identity: v.identity}, undone, nil
}

func (n *Instant) judge(commit entry) bool {
	later, known := n.isLater[commit.Writer]
	if !known { // a time that is yet to come tells only of a wrong clock
		later = n.Fixed && commit.Time.After(n.began) && !commit.Time.After(time.Now())
		n.isLater[commit.Writer] = later
	}
	return later
}

// catchUp notes the commits that the tables which were read have had since.
func (n *Instant) catchUp(ctx context.Context) error {
	for _, c := range n.cursors {
		for {
			next, err := c.journal.readOrDecided(ctx, c.number+1)
			if errors.Is(err, errErased) {
				break
			} else if err != nil {
				return err
			}
			if c.number++; next.Step == committed && !c.shows(next.entry) {
				n.isLater[next.Writer] = true
			}
		}
	}
	return nil
}
