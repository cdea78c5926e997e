package project

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"flightgate/internal/state"
)

// origin is where the files of a stream in the root are, and is empty for a
// stream of anything else. It is read from the first format of the stream's log,
// digest and all, and so must not follow changes to package fileformat.
type origin struct {
	// location is a digest of the source's root and of the table's path within it.
	location uint64
	// tablePaths are what that path may be.
	tablePaths map[string]bool
	files      []loggedFile
}

type loggedFile struct {
	Path           string
	Size, Modified int64
}

func readOrigin(log *state.Log, schema, table string) origin {
	found := origin{tablePaths: map[string]bool{"": true, table: true, path.Join(schema, table): true}}
	entries, _ := log.Entries() // a damaged log tells nothing
	for _, content := range entries {
		var entry struct {
			Location uint64
			Files    []loggedFile
		}
		if json.Unmarshal(content, &entry) == nil && entry.Location != 0 {
			found.location = entry.Location
		}
		for _, file := range entry.Files {
			for at := file.Path; !found.tablePaths[at]; at = path.Dir(at) {
				found.tablePaths[at] = true
			}
		}
		found.files = append(found.files, entry.Files...)
	}
	return found
}

// isOf reports whether the stream read at this place, or its very files have moved there.
func (o origin) isOf(place string) bool {
	if info, err := os.Stat(place); err == nil && !info.IsDir() {
		place = filepath.Dir(place)
	}
	for at := range o.tablePaths {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q [] map[]", place, at))
		if binary.LittleEndian.Uint64(sum[:])|1 == o.location {
			return true
		}
	}
	return slices.ContainsFunc(o.files, func(file loggedFile) bool {
		info, err := os.Stat(filepath.Join(place, file.Path))
		return err == nil && info.Size() == file.Size && info.ModTime().UnixMilli() == file.Modified
	})
}
