package state

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
)

const rosterSlots = 1 << 20

// Roster is a set of names in a sparse file of at most 8 MiB, which needs no
// lock and no tidying. A name's digest picks a slot and fills it, so about one
// new name in a million displaces a given old one.
type Roster struct{ path string }

// Sessions returns the roster of the sessions that have set something.
func (f *Folder) Sessions() Roster { return Roster{filepath.Join(f.path, "sessions")} }

type rosterMark [8]byte

func slotOf(name string) (offset int64, mark rosterMark) {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.LittleEndian.Uint32(sum[len(mark):])%rosterSlots) * int64(len(mark)), rosterMark(sum[:len(mark)])
}

// Has reports whether a name was added, by any process, and not removed.
func (r Roster) Has(name string) bool {
	file, err := os.Open(r.path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	offset, mark := slotOf(name)
	var found rosterMark
	_, err = file.ReadAt(found[:], offset)
	return err == nil && found == mark
}

// Add does not wait for the disk.
func (r Roster) Add(name string) error { return r.write(slotOf(name)) }

// Remove does nothing for a name that is not there.
func (r Roster) Remove(name string) error {
	if !r.Has(name) {
		return nil
	}
	offset, _ := slotOf(name)
	return r.write(offset, rosterMark{})
}

func (r Roster) write(offset int64, mark rosterMark) (err error) {
	defer noteFull(&err)
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(mark[:], offset)
	return errors.Join(err, file.Close())
}
