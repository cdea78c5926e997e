package hive

import (
	"context"
	"slices"

	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

// Company is some snapshots that were all taken before the first was added. The zero value has none.
type Company struct {
	members []*companion
}

type companion struct {
	view *journal.View
	// instant knows the commits that the view lacks. It is nil until that matters.
	instant *journal.Instant
}

// Add returns [pushdown.ErrStraddles] if a commit is in some of the snapshots, and missing from others.
func (c *Company) Add(ctx context.Context, added tableformat.Snapshot) error {
	s, ok := added.(*snapshot)
	if !ok {
		return nil
	}
	for _, view := range s.views {
		next := &companion{view: view}
		if slices.ContainsFunc(c.members, func(other *companion) bool { return other.view == view }) {
			continue
		}
		for _, other := range c.members {
			if err := other.check(ctx, view); err != nil {
				return err
			}
			if err := next.check(ctx, other.view); err != nil {
				return err
			}
		}
		c.members = append(c.members, next)
	}
	return nil
}

func (c *companion) check(ctx context.Context, other *journal.View) (err error) {
	if other.Empty() || other.Folder() == c.view.Folder() {
		return nil
	}
	if c.instant == nil {
		if c.instant, err = journal.InstantOf(ctx, c.view); err != nil {
			return err
		}
	}
	if straddles, err := c.instant.Precedes(ctx, other); err != nil || !straddles {
		return err
	}
	return pushdown.ErrStraddles
}
