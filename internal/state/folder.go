package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"flightgate/pushdown"
)

const (
	keyLength       = 32
	temporaryPrefix = "flightgate-state-"
)

// Folder is an open state folder. It is safe for concurrent use.
type Folder struct {
	path      string
	temporary bool
	key       []byte
	spill     *os.File // held open for its lock
}

// Open creates whatever the folder lacks. With an empty path it uses a
// temporary folder that Close removes.
func Open(path string) (*Folder, error) {
	f := &Folder{path: path, temporary: path == ""}
	if err := f.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the state folder %q: %w", f.path, err), f.Close())
	}
	return f, nil
}

func (f *Folder) open() (err error) {
	if f.temporary {
		removeTemporarySpills()
		if f.path, err = os.MkdirTemp("", temporaryPrefix); err != nil {
			return err
		}
	}
	removeDeadSpills(f.spillRoot()) // first, as they may be what fills the disk
	for _, dir := range []string{f.manifestDir(), f.spillRoot(), f.streamRoot()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if f.key, err = loadKey(filepath.Join(f.path, "key")); err != nil {
		return err
	}
	return f.claimSpill()
}

// loadKey reads the key, making it first if need be. Of two processes that
// both make one, the first to publish wins and both read that one.
func loadKey(path string) ([]byte, error) {
	key, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = make([]byte, keyLength)
		_, _ = rand.Read(key) // never fails
		if err = createFile(path, key); err == nil {
			key, err = readFile(path)
		}
	}
	if err == nil && len(key) != keyLength {
		err = fmt.Errorf("%s is damaged; delete it to make a new key, which ends all tickets", path)
	}
	return key, err
}

// Key returns the secret that all users of the folder share.
func (f *Folder) Key() []byte { return f.key }

// FindingsDir returns the place for one source's findings, which need not exist.
func (f *Folder) FindingsDir(source string) string {
	return filepath.Join(f.path, "findings", digest([]byte(pushdown.FoldName(source))))
}

// Close removes this process's temporary files.
func (f *Folder) Close() error {
	var err error
	if f.spill != nil {
		err = errors.Join(os.RemoveAll(f.spill.Name()), f.spill.Close())
	}
	if f.temporary {
		err = errors.Join(err, os.RemoveAll(f.path))
	}
	return err
}
