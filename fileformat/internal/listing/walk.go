package listing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// MaxDepth is how many folders deep a table's files may lie.
const MaxDepth = 64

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

// hiddenCandidate is only reported, so a folder is not gone into.
func hiddenCandidate(entry storage.Entry) candidate {
	entry.Folder = false
	return candidate{Entry: entry, hidden: true}
}

// whyUnopened gives the reason, if any, to skip a file without a look inside.
func (file candidate) whyUnopened() string {
	switch {
	case errors.Is(file.Err, storage.ErrDatabase) && !file.named:
		return ReasonDatabase
	case file.hidden:
		return ReasonHidden
	case file.leftover:
		return ReasonLeftover
	}
	return ""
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

func (l *Lister) visit(ctx context.Context, folder *visit, look func(*visit, Contents) (visited, error)) (result visited, err error) {
	for above := folder.parent; above != nil && folder.Version != ""; above = above.parent {
		if above.Version == folder.Version {
			return result, pushdown.Errorf(pushdown.FailedPrecondition,
				"%q is a link back to %q, which holds it; remove the link", folder.Path, above.Path)
		}
	}
	held, err := l.List(ctx, folder.Path)
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound && folder.parent != nil:
		return result, nil // removed since its parent was listed
	case err != nil:
		return result, err
	}
	return look(folder, held)
}

type visited struct {
	found []candidate
	below []*visit
}

// descend lists the folders level by level, and those that look leads on to.
func (l *Lister) descend(ctx context.Context, level []*visit, look func(*visit, Contents) (visited, error)) (all []candidate, err error) {
	for depth := 0; len(level) > 0; depth++ {
		if depth > MaxDepth {
			return nil, pushdown.Errorf(pushdown.ResourceExhausted, "%q is more than %d folders deep", level[0].Path, MaxDepth)
		}
		results, err := parallel.Map(ctx, l.Store.Workers(), level, func(folder *visit) (visited, error) { return l.visit(ctx, folder, look) })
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
	if paths > tableformat.MaxFiles {
		return pushdown.Errorf(pushdown.ResourceExhausted, "there are more than %d files and folders; compact them, or read a part", tableformat.MaxFiles)
	}
	return nil
}

// everything takes all of a folder's files, and goes into all of its folders.
func everything(folder *visit, held Contents) (result visited, err error) {
	if held.Log != nil {
		return result, held.Log.Refuse(fmt.Sprintf("folder %q is", folder.Path))
	}
	for _, below := range held.Folders {
		result.below = append(result.below, &visit{Object: below.Object, parent: folder, leftover: folder.leftover || IsLeftover(below)})
	}
	besidePartitions := held.Partitioned()
	result.found = make([]candidate, len(held.Files))
	for i, file := range held.Files {
		result.found[i] = candidate{Entry: file, besidePartitions: besidePartitions, leftover: folder.leftover || IsLeftover(file)}
		if mayBeFolder(file) && (besidePartitions && !result.found[i].leftover || partitioning.IsPartition(file.Name)) {
			return result, file.Err // it may stand for any number of partitions
		}
	}
	for _, file := range held.Hidden {
		result.found = append(result.found, hiddenCandidate(file))
	}
	return result, nil
}

// mayBeFolder reports whether an entry cannot be read, and is not known for a file.
func mayBeFolder(entry storage.Entry) bool {
	return entry.Err != nil && FormatByName(entry.Name) == nil && !errors.Is(entry.Err, storage.ErrDatabase)
}

// Found is the files that may be a table's.
type Found struct {
	lister *Lister
	files  []candidate
}

// Hide forgets some files, as if they had not been there.
func (f *Found) Hide(hides func(storage.Object) bool) {
	f.files = slices.DeleteFunc(f.files, func(file candidate) bool { return hides(file.Object) })
}

// Walk finds all beneath a folder, but for hidden files and the sub-folders to leave out.
func (l *Lister) Walk(ctx context.Context, folder string, leaveOut map[string]bool) (*Found, error) {
	top := []*visit{{Object: storage.Object{Path: folder}}}
	files, err := l.descend(storage.WithWalk(ctx, folder), top, func(folder *visit, held Contents) (visited, error) {
		held.Hidden = nil
		result, err := everything(folder, held)
		result.below = slices.DeleteFunc(result.below, func(below *visit) bool { return leaveOut[below.Path] })
		return result, err
	})
	return &Found{l, files}, err
}
