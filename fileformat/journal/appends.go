package journal

import (
	"context"
	"errors"
	"reflect"
)

var errNoAppend = errors.New("it does more than append")

// Arriving returns the paths that a commit under way is bringing.
func (v *View) Arriving() []string {
	if v.state.Step != prepared {
		return nil
	}
	return v.journal.pathsOf(v.state.Added)
}

// AfterAppends returns the present view, and the paths of the appends that were begun
// since this one. It reports false, also in doubt, unless every entry since is of an
// append that keeps the table's record.
func (v *View) AfterAppends(ctx context.Context) (now *View, added []string, only bool) {
	if v.Empty() || v.head.Leader != nil {
		return nil, nil, false
	}
	now, err := v.journal.View(ctx, v)
	if err != nil || now.identity != v.identity {
		return nil, nil, false
	}
	err = v.journal.between(ctx, v.head, now.head, func(later entry) error {
		if later.Operation != Append || later.Step == aborted || later.Leader != nil || len(later.Removed) > 0 || !reflect.DeepEqual(later.Table, v.Table()) {
			return errNoAppend
		}
		if later.Step == prepared {
			added = append(added, v.journal.pathsOf(later.Added)...)
		}
		return nil
	})
	return now, added, err == nil && v.checkNotErased(ctx) == nil
}
