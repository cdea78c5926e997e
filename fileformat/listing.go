package fileformat

import (
	"context"
	"fmt"
	"path"
	"slices"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// maxDepth is how many folders deep a table's files may lie.
const maxDepth = 64

// listing is a table's files, folder by folder. A file that cannot be read is
// among them, so that the queries which need it fail.
type listing struct {
	files   []storage.Entry
	skipped []Skipped
}

// visit is a folder to list, with the way that led to it.
type visit struct {
	storage.Object
	parent *visit
}

type visited struct {
	listing
	below []*visit
}

func (s *Source) listTable(ctx context.Context, at location) (listing, error) {
	if at.inside != "" {
		return listing{}, refuseFormat("the source lies inside", at.inside)
	}
	if at.isFile {
		file, err := s.store.Stat(ctx, at.path)
		return listing{files: []storage.Entry{file}}, err
	}
	var all listing
	level := []*visit{{Object: storage.Object{Path: at.path}}}
	for depth := 0; len(level) > 0; depth++ {
		if depth > maxDepth {
			return all, pushdown.Errorf(pushdown.ResourceExhausted, "%q is more than %d folders deep", level[0].Path, maxDepth)
		}
		results, err := inParallel(ctx, level, func(folder *visit) (visited, error) { return s.visit(ctx, folder) })
		if err != nil {
			return all, err
		}
		level = nil
		count := 0
		for _, result := range results {
			count += len(result.files)
		}
		all.files = slices.Grow(all.files, count)
		for _, result := range results {
			all.files, all.skipped = append(all.files, result.files...), append(all.skipped, result.skipped...)
			level = append(level, result.below...)
		}
	}
	return all, nil
}

func (s *Source) visit(ctx context.Context, folder *visit) (result visited, err error) {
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
	case held.format != "":
		return result, refuseFormat(fmt.Sprintf("folder %q is", path.Clean(folder.Path)), held.format)
	}
	for _, below := range held.folders {
		result.below = append(result.below, &visit{below.Object, folder})
	}
	besidePartitions := held.partitioned()
	result.files = held.files[:0]
	for _, file := range held.files {
		if file.Err != nil && (besidePartitions && !namedParquet(file) || partitioning.IsPartition(file.Name)) {
			return result, file.Err // it may stand for any number of partitions
		}
		if s.belongs(ctx, file, besidePartitions) {
			result.files = append(result.files, file)
		} else {
			result.skipped = append(result.skipped, Skipped{file.Path, notParquet})
		}
	}
	return result, nil
}

// belongs reports whether a file is part of the table around it. In doubt it
// is: a query that fails by name is better than rows that go missing.
func (s *Source) belongs(ctx context.Context, file storage.Entry, besidePartitions bool) bool {
	if !besidePartitions && namedData(file.Name) {
		return true
	}
	ok, err := s.isParquet(ctx, file)
	return ok || err != nil
}

func (l listing) sameFiles(other listing) bool {
	return slices.EqualFunc(l.files, other.files, func(a, b storage.Entry) bool {
		return a.Path == b.Path && a.Version == b.Version
	})
}
