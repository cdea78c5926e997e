package follow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"flightgate/internal/storage"
)

// A plain folder has no log to say that a new file took the place of old ones.
// Names, sizes and times cannot tell that from retention beside new arrivals, but
// rows can. So a stream keeps the hashes of some rows of every file, looks for them
// in each new one, and remembers for a while where they came again.
//
// One rule judges these duplicates, whether their originals went before they came
// or after: there was a rewrite if they stand for most of a file that is gone, or
// those of gone files stand for much of a later one. Otherwise the rows merely
// recur, and after a while they are looked for no more.

const (
	// compactionPatience is how long a file that joins others waits for them to go.
	compactionPatience = time.Minute
	// copyMemory is how long two files must stand side by side to be true duplicates.
	copyMemory = time.Hour
	// Much of a file is rewriteShare of its rows, which is low because so small a sample
	// can miss half of them. Fewer than rewriteHashes come together by chance.
	rewriteShare, rewriteHashes = 1.0 / 3, 3
	// A join of small files repeats at least joinedHashes rows, and as many as joinedFiles of them have.
	joinedHashes, joinedFiles = 32, 8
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

// arrivals judges the new files of one listing.
type arrivals struct {
	*stream
	present presence
	files   map[pathKey]*sampledFile
	// found are the duplicates in these files.
	found []duplicate
	// left are the paths that are not to be read now, and passed those of them that never are.
	left, passed map[string]bool
	// revised are the fingerprints of earlier files that are to change.
	revised map[pathKey]fingerprint
}

func (s *stream) newArrivals(present presence) *arrivals {
	return &arrivals{
		stream: s, present: present, files: map[pathKey]*sampledFile{},
		left: map[string]bool{}, passed: map[string]bool{}, revised: map[pathKey]fingerprint{},
	}
}

// judge adds to the change what must be remembered of some new files. Those that a
// commit appended are new whatever they hold.
func (a *arrivals) judge(files []*sampledFile, appended map[string]bool, next *change) error {
	a.findDuplicates(files, appended)
	rewritten, err := a.checkGone()
	if err != nil {
		return err
	}
	a.holdBackJoins()
	a.follow(rewritten, next)
	if slices.ContainsFunc(files, func(file *sampledFile) bool { return !a.left[file.path] }) {
		a.noteGone(next)
	}
	for _, file := range files {
		if !a.left[file.path] || a.passed[file.path] {
			next.fingerprints, next.schemas = append(next.fingerprints, a.fingerprintOf(file.Key)), append(next.schemas, file.columns)
		}
	}
	for key, revised := range a.revised {
		if a.files[key] == nil {
			next.fingerprints = append(next.fingerprints, revised)
		}
	}
	return nil
}

func (a *arrivals) noteGone(next *change) {
	for key := range a.latest {
		switch known, isGone := a.fingerprintOf(key), a.present[key] == ""; {
		case isGone && !known.Gone && len(known.Sample) > 0:
			next.gone = append(next.gone, key)
		case !isGone && known.Gone: // it was restored
			known.Gone = false
			a.revised[key] = known
		}
	}
}

// follow keeps the first duplicate of each row until it is settled.
func (a *arrivals) follow(rewritten map[pathKey]bool, next *change) {
	isOpen := func(d duplicate) bool {
		if path := a.present[d.In]; path == "" || a.left[path] || rewritten[d.In] {
			return false
		}
		original := a.fingerprintOf(d.Of)
		if at := slices.Index(original.Sample, d.Hash); at >= 0 && d.hasExpired() {
			original.Recurring |= 1 << at
			a.revised[d.Of] = original
		}
		return !d.hasExpired()
	}
	open := map[sampledRow]bool{}
	for row, d := range a.copies {
		if open[row] = isOpen(d); !open[row] {
			next.copies = append(next.copies, duplicate{sampledRow: row})
		}
	}
	for _, d := range a.found {
		if !open[d.sampledRow] && isOpen(d) {
			open[d.sampledRow], next.copies = true, append(next.copies, d)
		}
	}
}

// findDuplicates also compares the new files with each other. None was searched for
// another's rows, but a sample is a file's least hashes, so a row that two files
// share tends to be in both samples or in neither.
func (a *arrivals) findDuplicates(files []*sampledFile, appended map[string]bool) {
	slices.SortStableFunc(files, func(x, y *sampledFile) int {
		return cmp.Or(x.modified.Compare(y.modified), cmp.Compare(x.leastRows(), y.leastRows()))
	})
	owners := map[uint64]pathKey{}
	for _, file := range files {
		a.files[file.Key] = file
		rows := slices.Concat(file.found, file.Sample, file.narrowed)
		slices.Sort(rows)
		until := max(file.modified.Unix(), time.Unix(0, file.Changed).Unix()) + int64(copyMemory.Seconds())
		for _, row := range slices.Compact(rows) {
			owner := cmp.Or(owners[row], a.owners[row])
			if owner != (pathKey{}) && owner != file.Key && !appended[file.path] {
				a.found = append(a.found, duplicate{sampledRow{owner, row}, file.Key, a.present[owner] != "", until})
			}
		}
		for _, row := range file.Sample {
			owners[row] = file.Key
		}
	}
}

func (a *arrivals) fingerprintOf(key pathKey) fingerprint {
	if revised, ok := a.revised[key]; ok {
		return revised
	} else if file := a.files[key]; file != nil {
		return file.fingerprint
	}
	return a.fingerprint(key)
}

// rewrites returns the duplicates that stand for most of their original, or much of the later file.
func (a *arrivals) rewrites(duplicates []duplicate) []duplicate {
	counted, ofOriginal, repeated := map[sampledRow]bool{}, map[pathKey]int{}, map[pathKey]int{}
	for _, d := range duplicates {
		if !counted[d.sampledRow] {
			counted[d.sampledRow] = true
			ofOriginal[d.Of]++
			repeated[d.In]++
		}
	}
	// Over time the files that went earlier hold every row that can recur, so each is weighed alone.
	wentEarlier := func(d duplicate) bool { return !d.Beside && a.fingerprintOf(d.Of).Gone }
	groupOf := func(d duplicate) [2]pathKey {
		if wentEarlier(d) {
			return [2]pathKey{d.In, d.Of}
		}
		return [2]pathKey{d.In}
	}
	// Nor is a stray row weighed, but a file that joins small ones has only a few rows of each.
	isStray := func(d duplicate) bool {
		sampled := len(a.fingerprintOf(d.Of).Sample)
		isJoined := !wentEarlier(d) && sampled < sampleRows && repeated[d.In] >= max(joinedHashes, joinedFiles*sampled)
		return !d.Beside && ofOriginal[d.Of] < rewriteHashes && !isJoined
	}
	inLater, shareOfLater := map[[2]pathKey]int{}, map[[2]pathKey]float64{}
	for _, d := range slices.DeleteFunc(slices.Clone(duplicates), isStray) {
		rows, later := a.fingerprintOf(d.Of).rowsPerHash(), a.fingerprintOf(d.In)
		if file := a.files[d.In]; slices.Contains(later.Sample, d.Hash) || file != nil && slices.Contains(file.narrowed, d.Hash) {
			rows = max(rows, later.rowsPerHash())
		}
		inLater[groupOf(d)]++
		shareOfLater[groupOf(d)] += rows / float64(max(1, later.leastRows()))
	}
	return slices.DeleteFunc(slices.Clone(duplicates), func(d duplicate) bool {
		mostOfOriginal := 2*ofOriginal[d.Of] > len(a.fingerprintOf(d.Of).Sample)
		muchOfLater := !isStray(d) && inLater[groupOf(d)] >= rewriteHashes && shareOfLater[groupOf(d)] > rewriteShare
		return !mostOfOriginal && !muchOfLater
	})
}

func filesOf(duplicates []duplicate) (originals, later map[pathKey]bool) {
	originals, later = map[pathKey]bool{}, map[pathKey]bool{}
	for _, d := range duplicates {
		originals[d.Of], later[d.In] = true, true
	}
	return originals, later
}

// checkGone fails if files that are gone have been rewritten, into new ones or into
// some that were taken as new. It returns those, if the stream may go on.
func (a *arrivals) checkGone() (map[pathKey]bool, error) {
	duplicates := slices.DeleteFunc(slices.AppendSeq(slices.Clone(a.found), maps.Values(a.copies)), func(d duplicate) bool {
		return a.present[d.Of] != "" || a.present[d.In] == ""
	})
	originals, later := filesOf(a.rewrites(duplicates))
	var taken, fresh []string
	for key := range later {
		if a.files[key] == nil {
			taken = append(taken, a.present[key])
		} else {
			fresh = append(fresh, a.present[key])
		}
	}
	if len(fresh) > 0 {
		cause := dataLoss("file %q holds rows of files that the stream had found and that are now gone, as after a compaction by another tool", slices.Min(fresh))
		rows := a.noveltyOf(slices.DeleteFunc(a.rewrites(a.found), func(d duplicate) bool { return !later[d.In] }), len(fresh))
		if err := a.rewritten(cause, rows, fresh...); err != nil {
			return nil, err
		}
		passed := a.passesOver(rows)
		for _, path := range fresh {
			a.left[path], a.passed[path] = passed, passed
		}
	}
	if len(taken) > 0 {
		if err := a.repeated(slices.Min(taken)); err != nil {
			return nil, err
		}
	}
	for key := range originals {
		original := a.fingerprint(key)
		original.Rows, original.Sum = 0, 0 // the later files count them, should those be compacted in turn
		a.revised[key] = original
	}
	a.found = slices.DeleteFunc(a.found, func(d duplicate) bool { return later[d.In] })
	return later, nil
}

// noveltyOf compares the later files, of which there must be so many, with their
// originals: by their sums, or by the samples where not all rows were read.
func (a *arrivals) noveltyOf(duplicates []duplicate, files int) novelty {
	originals, later := filesOf(duplicates)
	pending, found, counted := a.pending(), map[uint64]bool{}, true
	var rows int64
	var sum uint64
	for key := range later {
		file := a.files[key]
		rows, sum, counted = rows+file.Rows, sum+file.Sum, counted && file.Rows >= 0
		for _, hash := range file.found {
			found[hash] = true
		}
	}
	isMissing := func(hash uint64) bool { return !found[hash] && a.owners[hash] != pathKey{} }
	for key := range originals {
		original := a.fingerprint(key)
		if pending[key] || a.files[key] != nil || original.Rows != 0 && slices.ContainsFunc(original.Sample, isMissing) {
			return otherRows
		}
		rows, sum, counted = rows-original.Rows, sum-original.Sum, counted && original.Rows >= 0
	}
	switch {
	case len(later) != files, counted && (rows != 0 || sum != 0):
		return otherRows
	case counted:
		return nothingNew
	}
	return maybeNew
}

// holdBackJoins has recent files wait if they could hold most rows of several
// others, so that the stream can stop before it repeats rows and not after.
func (a *arrivals) holdBackJoins() {
	originals, later := filesOf(a.rewrites(a.found))
	maps.DeleteFunc(originals, func(key pathKey, _ bool) bool { return later[key] })
	var before, after int64
	var isRecent, hasNewParts bool
	for key := range originals {
		before, hasNewParts = before+a.fingerprintOf(key).leastRows(), hasNewParts || a.files[key] != nil
	}
	for key := range later {
		file := a.files[key]
		after, isRecent = after+file.leastRows(), isRecent || time.Since(file.modified).Abs() < compactionPatience
	}
	if len(originals) < 2 || 2*after <= before || !isRecent || a.options.Repeat {
		return
	}
	for key := range later {
		file := a.files[key]
		a.left[file.path] = true
		if hasNewParts {
			file.whole = false // to be searched again, once its parts are known
		}
	}
}
