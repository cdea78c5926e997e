package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightgate/internal/storage"
)

// The files that a compaction replaces are retired: they move to retired/<deadline>/
// in the journal's folder, under names that no other engine takes for data.

const (
	// Retention is how long a retired file stays, unless rows are removed from its partition.
	Retention = time.Hour
	// retentionStep rounds deadlines up, so that a reader has few folders to look in.
	retentionStep = 10 * time.Minute
	// TableDepth is the most folders from a source down to a table's own.
	TableDepth = 2
	// mixedSuffix marks the deadline of a compaction that moved rows between folders, as from k=01 to k=1.
	mixedSuffix = "-mixed"
)

func (j Journal) retired() string { return path.Join(j.own(), "retired") }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// retiredName starts alike for the files of one folder.
func retiredName(file File) string {
	return digest(path.Dir(string(file.Path))) + "-" + digest(string(file.Path)+"\x00"+file.Version)
}

// FindRetired returns where a file is kept that a compaction has replaced, given its
// old path and version. What it returns has the same bytes, and a version of its own.
func FindRetired(ctx context.Context, store storage.Store, old storage.Object) (kept storage.Object, found bool, err error) {
	parts := strings.Split(old.Path, "/")
	for depth := min(TableDepth, len(parts)-1); depth >= 0; depth-- {
		j := At(store, path.Join(storage.Root, path.Join(parts[:depth]...)))
		deadlines, err := j.list(ctx, j.retired())
		if err != nil {
			return kept, false, err
		}
		name := retiredName(File{Path: Name(path.Join(parts[depth:]...)), Version: old.Version})
		for _, deadline := range slices.Backward(deadlines) {
			if file, found, err := store.Probe(ctx, path.Join(deadline.Path, name)); found || err != nil {
				return file.Object, found, err
			}
		}
	}
	return kept, false, nil
}

// retiredBy returns the folder for the files that a commit retires, or "" if it retires none.
func (j Journal) retiredBy(at entry) string {
	if at.RetiredUntil.IsZero() {
		return ""
	}
	name := strconv.FormatInt(at.RetiredUntil.Unix(), 10)
	if len(j.foldersOf(slices.Concat(at.Added, at.Removed))) > len(j.foldersOf(at.Added)) {
		name += mixedSuffix
	}
	return path.Join(j.retired(), name)
}

// readyRetired makes room for the files that a commit retires. If it removes rows instead,
// the retired files of their folders go, as those may hold the same.
func (j Journal) readyRetired(ctx context.Context, at entry) error {
	switch {
	case at.Step != committed:
		return nil
	case !at.RetiredUntil.IsZero():
		return j.store.MakeFolder(ctx, j.retiredBy(at))
	case !at.Operation.keepsTable():
		return j.deleteRetired(ctx, func(string) bool { return true })
	case len(at.Removed) == 0:
		return nil
	}
	folders := map[string]bool{}
	for _, file := range at.Removed {
		folders[digest(path.Dir(string(file.Path)))] = true
	}
	return j.deleteRetired(ctx, func(folder string) bool { return folders[folder] })
}

func (j Journal) retire(ctx context.Context, file File, folder string) error {
	err := j.store.Move(ctx, j.pathOf(file), path.Join(folder, retiredName(file)))
	if err != nil {
		if left, failure := j.has(ctx, j.pathOf(file)); failure == nil && !left { // another writer has helped
			return nil
		}
	}
	return err
}

// deleteRetired chooses files by the digest of the folder that they came from, if that tells where their rows are.
func (j Journal) deleteRetired(ctx context.Context, chooses func(folder string) bool) error {
	deadlines, err := j.list(ctx, j.retired())
	if slices.ContainsFunc(deadlines, func(folder storage.Entry) bool { return strings.HasSuffix(folder.Name, mixedSuffix) }) {
		chooses = func(string) bool { return true }
	}
	for i := 0; err == nil && i < len(deadlines); i++ {
		err = j.deleteFrom(ctx, deadlines[i].Path, chooses)
	}
	return err
}

func (j Journal) deleteFrom(ctx context.Context, deadline string, chooses func(folder string) bool) error {
	files, err := j.list(ctx, deadline)
	var chosen []string
	for _, file := range files {
		if folder, _, _ := strings.Cut(file.Name, "-"); chooses(folder) {
			chosen = append(chosen, file.Path)
		}
	}
	if err = errors.Join(err, j.remove(ctx, chosen)); err != nil {
		return err
	}
	return errors.Join(j.store.RemoveFolder(ctx, deadline), j.store.RemoveFolder(ctx, j.retired()), j.syncUpwards(ctx, deadline))
}

// Expire deletes the retired files whose time is up, and returns the deadlines of the others.
func (j Journal) Expire(ctx context.Context) (pending []time.Time, _ error) {
	deadlines, err := j.list(ctx, j.retired())
	for _, folder := range deadlines {
		switch seconds, malformed := strconv.ParseInt(strings.TrimSuffix(folder.Name, mixedSuffix), 10, 64); {
		case malformed != nil:
		case time.Now().Unix() < seconds:
			pending = append(pending, time.Unix(seconds, 0))
		default:
			err = errors.Join(err, j.deleteFrom(ctx, folder.Path, func(string) bool { return true }))
		}
	}
	return pending, err
}
