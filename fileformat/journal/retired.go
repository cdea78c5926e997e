package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"time"

	"flightgate/internal/storage"
)

// The files that a compaction replaces are retired: they move to retired/<deadline>/
// in the journal's folder, under names that no other engine takes for data.

const (
	// Retention is how long a retired file stays, unless rows are removed from its partition.
	Retention = time.Hour
	// TableDepth is the most folders from a source down to a table's own.
	TableDepth = 2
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
