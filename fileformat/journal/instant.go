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
	// missed is the time of the first commit that a table had after it was read, or zero.
	missed  time.Time
	cursors []*cursor
}

// cursor is how far a journal is known.
type cursor struct {
	*View
	number int64
	// follows says that a leader may have answered that entry.
	follows bool
}

// Start makes the instant now, unless a table has been read.
func (n *Instant) Start() {
	if n.isLater == nil {
		n.isLater, n.began = map[string]bool{}, time.Now()
	}
}

func (n *Instant) add(v *View) {
	n.cursors = append(n.cursors, &cursor{v, v.head.number, v.state.Leader != nil})
}

// Rewind returns a view as of the instant, and the commits that it undoes, newest first.
// It fails if their files are gone.
func (n *Instant) Rewind(ctx context.Context, v *View) (*View, []tableformat.Commit, error) {
	if n.isLater == nil {
		n.Start()
		n.isLater[v.state.Writer] = v.state.Step != committed
		n.add(v)
		return v, nil, nil
	}
	if err := n.catchUp(ctx); err != nil {
		return nil, nil, err
	}
	earlier, later, err := n.later(ctx, v)
	if err != nil {
		return nil, nil, err
	}
	var undone []tableformat.Commit
	for _, commit := range later {
		isLater, known := n.isLater[commit.Writer]
		if known && !isLater || !commit.Operation.keepsTable() || len(commit.Removed) > 0 && commit.Operation != Compact {
			return nil, nil, pushdown.Errorf(pushdown.Aborted,
				"another writer's %s has changed it since the transaction began; run the transaction again", commit.Operation)
		}
		undone = append(undone, v.journal.describe(commit))
	}
	for _, commit := range later {
		n.isLater[commit.Writer] = true
	}
	if n.add(v); earlier.state.Step == committed {
		n.isLater[earlier.state.Writer] = false
	}
	return earlier, undone, nil
}

// InstantOf returns that of one view.
func InstantOf(ctx context.Context, v *View) (*Instant, error) {
	n := &Instant{}
	n.Start()
	n.add(v)
	return n, n.catchUp(ctx)
}

// Precedes reports whether a view has a commit that a table of the instant lacks.
func (n *Instant) Precedes(ctx context.Context, v *View) (bool, error) {
	if n.missed.IsZero() {
		return false, nil
	}
	_, later, err := n.later(ctx, v)
	return len(later) > 0, err
}

// later returns the view before its first commit that is too late, and the commits from there on.
func (n *Instant) later(ctx context.Context, v *View) (earlier *View, later []entry, err error) {
	var passed []entry
	earlier = v
	for at := (head{v.state, v.head.number, v.head.version}); ; {
		if at.number == 0 || at.Step == committed {
			if len(later) > 0 && len(later) == len(passed) {
				earlier = &View{journal: v.journal, head: at, state: at.entry, identity: v.identity}
			}
			isLater := at.number > 0 && n.judge(at.entry)
			if at.number == 0 || !isLater && (n.missed.IsZero() || at.Time.Before(n.missed)) {
				return earlier, later, nil
			}
			if passed = append(passed, at.entry); isLater {
				later = passed
			}
		}
		if at.number == 1 {
			at = head{}
		} else if at, err = v.journal.read(ctx, at.number-1); err != nil {
			return nil, nil, err
		}
	}
}

func (n *Instant) judge(commit entry) bool {
	if later, known := n.isLater[commit.Writer]; known {
		return later
	}
	return n.Fixed && commit.Time.After(n.began) && !commit.Time.After(time.Now()) // a time yet to come tells only of a wrong clock
}

// catchUp notes the commits that the tables which were read have had since.
func (n *Instant) catchUp(ctx context.Context) error {
	for _, c := range n.cursors {
		for {
			read := c.journal.read
			if c.follows {
				read = c.journal.readOrDecided
			}
			next, err := read(ctx, c.number+1)
			if errors.Is(err, errErased) {
				break
			} else if err != nil {
				return err
			}
			if c.number, c.follows = next.number, next.Leader != nil; next.Step != committed || c.shows(next.entry) {
				continue
			}
			if n.isLater[next.Writer] = true; n.missed.IsZero() || next.Time.Before(n.missed) {
				n.missed = next.Time
			}
		}
	}
	return nil
}
