package journal

import (
	"context"
	"errors"

	"flightgate/fileformat/tableformat"
)

// recentEntries is how far back a new reader looks. It covers the commits made
// while the table was being listed.
const recentEntries = 32

// Commits returns those after a position, up to the last, which may be newer than the view.
func (v *View) Commits(ctx context.Context, after tableformat.Position, knowsFiles bool) (commits []tableformat.Commit, at tableformat.Position, err error) {
	j := v.journal
	if after.Number > 0 {
		known, err := j.read(ctx, after.Number)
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
		next, err := j.read(ctx, at.Number+1)
		if errors.Is(err, errErased) {
			return commits, at, nil
		} else if err != nil {
			return nil, at, err
		}
		if at = (tableformat.Position{Number: next.number, Writer: next.Writer}); next.Step == committed {
			commits = append(commits, tableformat.Commit{
				Added: j.pathsOf(next.Added), Removed: j.pathsOf(next.Removed), NewRows: isSameTable && next.Operation == Append,
			})
		}
	}
}

func (j Journal) pathsOf(files []File) (paths []string) {
	for _, file := range files {
		paths = append(paths, j.pathOf(file))
	}
	return paths
}
