package journal

import (
	"context"
	"errors"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
)

// recentEntries is how far back a new reader looks. It covers the commits made
// while the table was being listed.
const recentEntries = 32

// readOrDecided also finds the commit that only a leader's entry holds so far.
func (j Journal) readOrDecided(ctx context.Context, number int64) (head, error) {
	found, err := j.read(ctx, number)
	if !errors.Is(err, errErased) || number == 1 {
		return found, err
	}
	before, err := j.read(ctx, number-1)
	if err != nil {
		return head{}, err
	} else if before.Leader == nil {
		return head{}, errErased
	}
	if answer, err := j.decided(ctx, before); err != nil || answer.Step == committed {
		return head{entry: answer, number: number}, err
	}
	return j.read(ctx, number)
}

// Commits returns those after a position, up to the last, which may be newer than the view.
func (v *View) Commits(ctx context.Context, after tableformat.Position, knowsFiles bool) (commits []tableformat.Commit, at tableformat.Position, err error) {
	j := v.journal
	if after.Number > 0 {
		known, err := j.readOrDecided(ctx, after.Number)
		if err != nil && !errors.Is(err, errErased) {
			return nil, at, err
		} else if known.Writer == after.Writer {
			at = after
		}
	}
	if at.Number == 0 && !knowsFiles {
		at.Number = max(0, v.head.number-recentEntries)
	}
	isSameTable := at == after || after.Number == 0
	for {
		next, err := j.readOrDecided(ctx, at.Number+1)
		if errors.Is(err, errErased) {
			return commits, at, nil
		} else if err != nil {
			return nil, at, err
		}
		if at = (tableformat.Position{Number: next.number, Writer: next.Writer}); next.Step == committed {
			commit := j.describe(next.entry)
			commit.NewRows = commit.NewRows && isSameTable
			commits = append(commits, commit)
		}
	}
}

func (j Journal) describe(e entry) tableformat.Commit {
	commit := tableformat.Commit{Added: j.pathsOf(e.Added), Removed: j.pathsOf(e.Removed)}
	switch e.Operation { //nolint:exhaustive // the others say no more than their files do
	case Append, Edit, Merge:
		commit.NewRows, commit.Edited = len(e.Removed) == 0, len(e.Removed) > 0
	case Compact:
		commit.SameRows = true
		for _, file := range e.Removed {
			commit.Retired = append(commit.Retired, storage.Object{Path: j.pathOf(file), Size: file.Size, Version: file.Version})
		}
	}
	return commit
}

func (j Journal) pathsOf(files []File) (paths []string) {
	for _, file := range files {
		paths = append(paths, j.pathOf(file))
	}
	return paths
}
