package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A name's digest picks one of the register's pages, and fills a slot there:
//
//	digest (16)  worth (8)  value (104)
//
// The worth is the time of writing, with the top bit set if the value is live.
const (
	registerPages = 8192
	pageBytes     = 4096
	slotBytes     = 128
	worthAt       = 16
	valueAt       = worthAt + 8
)

// Register maps names to short values, in a sparse file of at most 32 MiB that needs no
// tidying. A full page forgets its oldest value, and a live one only if all are. That
// takes some 150,000 live values.
type Register struct{ path string }

// RegisterValue is zero for a name that has none.
type RegisterValue [slotBytes - valueAt]byte

// Transactions returns the register of how far each client's transaction has come.
func (f *Folder) Transactions() Register { return Register{filepath.Join(f.path, "transactions")} }

// Get returns the value that any process last gave a name.
func (r Register) Get(name string) (RegisterValue, error) {
	file, err := os.Open(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return RegisterValue{}, nil
	} else if err != nil {
		return RegisterValue{}, err
	}
	defer func() { _ = file.Close() }()
	lock(file, syscall.LOCK_SH)
	_, _, value, err := findSlot(file, name)
	return value, err
}

// Swap gives a name the value next, if it still has old. A live value is on the disk when Swap returns.
func (r Register) Swap(name string, old, next RegisterValue, live bool) (swapped bool, err error) {
	defer noteFull(&err)
	file, err := os.OpenFile(r.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	lock(file, syscall.LOCK_EX)
	offset, digest, value, err := findSlot(file, name)
	if err != nil || value != old {
		return false, err
	}
	worth := uint64(time.Now().UnixNano())
	if live {
		worth |= 1 << 63
	}
	if _, err := file.WriteAt(append(binary.BigEndian.AppendUint64(digest, worth), next[:]...), offset); err != nil || !live {
		return err == nil, err
	}
	lock(file, syscall.LOCK_UN)
	return true, file.Sync()
}

// findSlot returns the name's slot, or else the one of least worth in its page.
func findSlot(file *os.File, name string) (offset int64, digest []byte, value RegisterValue, err error) {
	sum := sha256.Sum256([]byte(name))
	start := int64(binary.BigEndian.Uint32(sum[worthAt:])%registerPages) * pageBytes
	var page [pageBytes]byte
	if _, err := file.ReadAt(page[:], start); err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, value, err
	}
	least := 0
	for at := 0; at < pageBytes; at += slotBytes {
		if bytes.Equal(page[at:at+worthAt], sum[:worthAt]) {
			least, value = at, RegisterValue(page[at+valueAt:at+slotBytes])
			break
		}
		if bytes.Compare(page[at+worthAt:at+valueAt], page[least+worthAt:least+valueAt]) < 0 {
			least = at
		}
	}
	return start + int64(least), slices.Clone(sum[:worthAt]), value, nil
}

// lock does without where the file system has no locks.
func lock(file *os.File, how int) {
	for errors.Is(syscall.Flock(int(file.Fd()), how), syscall.EINTR) {
		continue
	}
}
