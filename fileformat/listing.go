package fileformat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"flightgate/fileformat/delta"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	// maxDepth is how many folders deep a table's files may lie.
	maxDepth = 64
	maxFiles = 2_000_000
)

// listing is a table's files, in order of path. A file that cannot be read is
// among them, so that the queries which need it fail.
type listing struct {
	files   []storage.Entry
	skipped []Skipped
	format  string // of the files
	rules   partitioning.Rules
	delta   *delta.Snapshot // nil unless a log listed the files
	// deltaFolder holds that log.
	deltaFolder string
	views       views
	record      *record // nil unless a journal describes the table
}

// candidate is a file that may be part of a table.
type candidate struct {
	storage.Entry
	besidePartitions bool
	// chosen says that the user asked for it, by name or by a pattern of names.
	chosen bool
	// named says that its whole path was given.
	named bool
	// leftover says that it is, or lies in, a backup or a temporary file.
	leftover bool
	hidden   bool
}

// visit is a folder to list, with the way that led to it.
type visit struct {
	storage.Object
	parent *visit
	// positions are where a glob goes on from here.
	positions []int
	// logged says why no file here may be read, in a table with a log.
	logged   error
	leftover bool // as in a candidate
}

type visited struct {
	found []candidate
	below []*visit
}

// descend lists the folders level by level, and those that look leads on to.
func (s *Source) descend(ctx context.Context, level []*visit, look func(*visit, contents) (visited, error)) (all []candidate, err error) {
	for depth := 0; len(level) > 0; depth++ {
		if depth > maxDepth {
			return nil, pushdown.Errorf(pushdown.ResourceExhausted, "%q is more than %d folders deep", level[0].Path, maxDepth)
		}
		results, err := inParallel(ctx, level, func(folder *visit) (visited, error) { return s.visit(ctx, folder, look) })
		if err != nil {
			return nil, err
		}
		level = nil
		count := 0
		for _, result := range results {
			count += len(result.found)
			level = append(level, result.below...)
		}
		if err := checkCount(len(all) + count + len(level)); err != nil {
			return nil, err
		}
		all = slices.Grow(all, count)
		for _, result := range results {
			all = append(all, result.found...)
		}
	}
	return all, nil
}

func checkCount(paths int) error {
	if paths > maxFiles {
		return pushdown.Errorf(pushdown.ResourceExhausted, "there are more than %d files and folders; compact them, or read a part", maxFiles)
	}
	return nil
}

func (s *Source) visit(ctx context.Context, folder *visit, look func(*visit, contents) (visited, error)) (result visited, err error) {
	for above := folder.parent; above != nil && folder.Version != ""; above = above.parent {
		if above.Version == folder.Version {
			return result, pushdown.Errorf(pushdown.FailedPrecondition,
				"%q is a link back to %q, which holds it; remove the link", folder.Path, above.Path)
		}
	}
	held, err := s.list(ctx, folder.Path)
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound && folder.parent != nil:
		return result, nil // removed since its parent was listed
	case err != nil:
		return result, err
	}
	return look(folder, held)
}

// everything takes all of a folder's files, and goes into all of its folders.
func everything(folder *visit, held contents) (result visited, err error) {
	if held.format != "" {
		return result, refuseFormat(fmt.Sprintf("folder %q is", folder.Path), held.format)
	}
	for _, below := range held.folders {
		result.below = append(result.below, &visit{Object: below.Object, parent: folder, leftover: folder.leftover || leftoverIn(below) > ordinary})
	}
	besidePartitions := held.partitioned()
	result.found = make([]candidate, len(held.files))
	for i, file := range held.files {
		result.found[i] = candidate{Entry: file, besidePartitions: besidePartitions, leftover: folder.leftover || leftoverIn(file) > ordinary}
		if mayBeFolder(file) && (besidePartitions && !result.found[i].leftover || partitioning.IsPartition(file.Name)) {
			return result, file.Err // it may stand for any number of partitions
		}
	}
	return result, nil
}

// withHidden adds to everything the hidden files that are to be reported.
func withHidden(folder *visit, held contents) (visited, error) {
	result, err := everything(folder, held)
	for _, file := range held.hidden {
		result.found = append(result.found, hiddenCandidate(file))
	}
	return result, err
}

// mayBeFolder reports whether an entry cannot be read, and is not known for a file.
func mayBeFolder(entry storage.Entry) bool {
	return entry.Err != nil && formatByName(entry.Name) == "" && !errors.Is(entry.Err, storage.ErrDatabase)
}

func (l listing) sameFiles(other listing) bool {
	return l.delta == other.delta && l.views.same(other.views) && slices.Equal(l.skipped, other.skipped) &&
		slices.EqualFunc(l.files, other.files, func(a, b storage.Entry) bool {
			return versionOf(a.Object) == versionOf(b.Object) && (a.Err == nil) == (b.Err == nil)
		})
}
