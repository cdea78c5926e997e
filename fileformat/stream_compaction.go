package fileformat

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A plain folder has no log to say that a new file took the place of old ones.
// Names, sizes and times cannot tell that from retention beside new arrivals, but
// rows can. So a stream keeps the hashes of a few rows of every file, and looks for
// them in each new one.
//
// A row of a file that is gone means a rewrite, whenever that file went. Rows of
// files that are still there may be a rewrite whose tool has yet to delete them, or
// true duplicates. Such a file waits a little, and is then read; if its originals
// go soon after, the stream stops and says so.

const (
	// compactionPatience is how long a file that joins others waits for them to go.
	compactionPatience = time.Minute
	// copyMemory is how long two files must stand side by side to be true duplicates.
	copyMemory = time.Hour
)

// presence has the paths of a listing's files.
type presence map[pathKey]string

func presenceOf(files []storage.Entry) presence {
	paths := make(presence, len(files))
	for _, file := range files {
		paths[keyOf(file.Path)] = file.Path
	}
	return paths
}

// overlap is some new files, and the seen ones of whose rows they have some.
type overlap struct {
	files     []*sampledFile
	originals map[pathKey]bool
	found     map[uint64]bool
	rows      int64
}

func (s *stream) overlapOf(files []*sampledFile, counts func(original pathKey) bool) overlap {
	o := overlap{originals: map[pathKey]bool{}, found: map[uint64]bool{}}
	for _, file := range files {
		other := func(hash uint64) bool { return s.owners[hash] != file.Key }
		if !slices.ContainsFunc(file.found, func(hash uint64) bool { return other(hash) && counts(s.owners[hash]) }) {
			continue
		}
		o.files, o.rows = append(o.files, file), o.rows+file.Rows
		for _, hash := range file.found {
			if o.found[hash] = true; other(hash) {
				o.originals[s.owners[hash]] = true
			}
		}
	}
	return o
}

// holdsAll reports whether the new files have every sampled row of a seen one.
func (o overlap) holdsAll(original trace) bool {
	return !slices.ContainsFunc(original.Sample[:], func(hash uint64) bool { return hash != 0 && !o.found[hash] })
}

func (s *stream) noveltyOf(o overlap) novelty {
	var rows int64
	pending, counted := s.pending(), true
	for key := range o.originals {
		if pending[key] {
			return surelyNew
		}
		original := s.trace(key)
		rows, counted = rows+original.Rows, counted && original.Rows >= 0 && o.holdsAll(original)
	}
	switch {
	case counted && o.rows == rows:
		return nothingNew
	case counted && o.rows > rows:
		return surelyNew
	}
	return maybeNew
}

func (f *sampledFile) isRecent() bool { return time.Since(f.modified).Abs() < compactionPatience }

func copied(original, in pathKey) duplicate {
	return duplicate{original, in, time.Now().Add(copyMemory).Unix()}
}

// holdBackJoins is for files that are found together, and so have not been searched
// for each other's rows. A sample is a file's least hashes, so all of a join's are
// in the samples of its parts.
func (s *stream) holdBackJoins(files []*sampledFile, left map[string]bool, next *change) {
	// An unknown number of rows is negative, and so comes last.
	slices.SortStableFunc(files, func(a, b *sampledFile) int {
		return cmp.Or(cmp.Compare(uint64(a.Rows), uint64(b.Rows)), a.modified.Compare(b.modified))
	})
	owners := map[uint64]*sampledFile{}
	for _, file := range files {
		parts, isJoin := map[pathKey]bool{}, true
		for _, hash := range file.Sample {
			if part := owners[hash]; part != nil {
				parts[part.Key] = true
			} else if _, known := s.owners[hash]; hash != 0 && !known {
				isJoin = false
			}
			if hash != 0 {
				owners[hash] = file
			}
		}
		switch {
		case !isJoin:
		case len(parts) > 1 && !s.options.Repeat && file.isRecent():
			left[file.path], file.whole = true, false // to be searched again, once its parts are known
		default:
			for part := range parts {
				next.copies = append(next.copies, copied(part, file.Key))
			}
		}
	}
}

// holdBackRewrites adds to left the paths of the new files that are not to be read
// now, and to the change what must be remembered of them all.
func (s *stream) holdBackRewrites(files []*sampledFile, present presence, left map[string]bool, next *change) error {
	if o := s.overlapOf(files, func(original pathKey) bool { return present[original] == "" }); len(o.files) > 0 {
		var paths []string
		for _, file := range o.files {
			paths = append(paths, file.path)
		}
		cause := dataLoss("file %q holds rows of files that the stream had found and that are now gone, as after a compaction by another tool", paths[0])
		if err := s.rewritten(cause, s.noveltyOf(o), paths...); err != nil {
			return err
		}
		for key := range o.originals {
			if original := s.trace(key); present[key] == "" {
				original.Rows = 0 // the new files count them, should those be compacted in turn
				next.traces = append(next.traces, original)
			}
		}
		for _, file := range o.files {
			if next.traces = append(next.traces, file.trace); !s.options.Repeat {
				left[file.path], next.seen = true, append(next.seen, seenFile{file.Key, identity{Size: -1}})
			}
		}
		files = slices.DeleteFunc(slices.Clone(files), func(file *sampledFile) bool { return slices.Contains(o.files, file) })
	}
	o := s.overlapOf(files, func(pathKey) bool { return true })
	maps.DeleteFunc(o.originals, func(key pathKey, _ bool) bool { return !o.holdsAll(s.trace(key)) })
	var rows int64
	for key := range o.originals {
		rows += max(s.trace(key).Rows, 0)
	}
	switch {
	case o.rows < rows: // too few to hold them, so these values are merely common
	case len(o.originals) > 1 && !s.options.Repeat && slices.ContainsFunc(o.files, (*sampledFile).isRecent):
		for _, file := range o.files {
			left[file.path] = true
		}
	default:
		for _, file := range o.files {
			for _, hash := range file.found {
				if owner := s.owners[hash]; o.originals[owner] {
					delete(o.originals, owner)
					next.copies = append(next.copies, copied(owner, file.Key))
				}
			}
		}
	}
	for _, file := range files {
		if !left[file.path] {
			next.traces = append(next.traces, file.trace)
		}
	}
	return nil
}

// checkCopies fails if a file that was taken as new has turned out to replace others.
func (s *stream) checkCopies(present presence, next *change) error {
	for _, known := range s.copies {
		later := present[known.In]
		if present[known.Of] == "" && later != "" {
			cause := dataLoss("file %q was taken as new, but holds the rows of files that have since gone, "+
				"as after a compaction by another tool, so those rows come twice", later)
			if !s.options.SkipLost {
				return dataLoss("%w; accept that with on_data_loss = 'skip' or 'repeat', and remove them where they were delivered", cause)
			}
			s.excuse(pushdown.Loss{Reason: cause.Error()})
		} else if later != "" && time.Now().Unix() < known.Until {
			continue
		}
		next.copies = append(next.copies, duplicate{Of: known.Of})
	}
	return nil
}
