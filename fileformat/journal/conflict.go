package journal

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"flightgate/pushdown"
)

// checkConflicts refuses a change that cannot follow the commits made since its base.
func (p *part) checkConflicts(ctx context.Context, last head) error {
	base := p.Base.head
	if err := p.Base.checkNotErased(ctx); errors.Is(err, errErased) && p.Operation == Create {
		base = head{}
	} else if err != nil {
		return err
	}
	return p.between(ctx, base, last, func(other entry) error {
		if other.Step != committed || p.Base.shows(other) || p.mayFollow(other) {
			return nil
		}
		return pushdown.Errorf(pushdown.Aborted,
			"another writer's %s was committed first, so nothing was written; run the statement again, or all of its transaction", other.Operation)
	})
}

func (p *part) mayFollow(other entry) bool {
	replaced := func(file File) bool { return p.Replaces != nil && p.Replaces(p.pathOf(file)) }
	switch {
	case !p.Operation.keepsTable() || !other.Operation.keepsTable(), p.Alters && gainedColumns(p.Base.Table(), other.Table):
		return false
	case p.Inserts && (other.Operation == Merge || other.Operation == Overwrite): // which may have brought the same rows
		return false
	}
	return !slices.ContainsFunc(other.Added, replaced) && !slices.ContainsFunc(other.Removed, replaced)
}

// gainedColumns compares two records of one table. That of another tool's table also
// changes with its files, which does not count.
func gainedColumns(before, after *Table) bool {
	if before == nil || after == nil {
		return after != nil && len(after.Added) > 0
	}
	return after.Created && !bytes.Equal(before.Schema, after.Schema) || len(before.Added) != len(after.Added)
}
