package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Shelf is a set of small documents that last, each under a key. A change is
// synced before it returns, and every process that shares the folder sees it.
type Shelf struct {
	dir string

	mu        sync.Mutex
	documents map[string]Document // by file name
	changed   time.Time           // the folder's time when they were read
	settled   bool
}

// Document is what a key holds, or why it cannot be read.
type Document struct {
	Content []byte
	Err     error
}

// clockGrain covers the coarsest file times, within which a second change may
// leave a folder's time as it was.
const clockGrain = 2 * time.Second

// Shelf opens the shelf of this name.
func (f *Folder) Shelf(name string) (*Shelf, error) {
	shelf := &Shelf{dir: filepath.Join(f.path, name)}
	return shelf, errors.Join(os.MkdirAll(shelf.dir, 0o700), syncDir(f.path))
}

func (s *Shelf) path(key string) string { return filepath.Join(s.dir, digest([]byte(key))) }

// Get returns the document under a key. Its error is fs.ErrNotExist if there is none.
func (s *Shelf) Get(key string) ([]byte, error) { return readFile(s.path(key)) }

// All returns every document, in a map that the caller must not change.
func (s *Shelf) All() (map[string]Document, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.dir)
	if err != nil || s.settled && info.ModTime().Equal(s.changed) {
		return s.documents, err
	}
	settled := time.Since(info.ModTime()) > clockGrain
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	s.documents, s.changed, s.settled = map[string]Document{}, info.ModTime(), settled
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			content, err := readFile(filepath.Join(s.dir, entry.Name()))
			s.documents[entry.Name()] = Document{content, err}
		}
	}
	return s.documents, nil
}

// Put stores a document. Unless replace is set, a key in use gives fs.ErrExist.
func (s *Shelf) Put(key string, content []byte, replace bool) error {
	publish := os.Link
	if replace {
		publish = os.Rename
	}
	if err := publishFile(s.path(key), content, publish); err != nil {
		return err
	}
	return syncDir(s.dir)
}

// Delete removes a document, or gives fs.ErrNotExist.
func (s *Shelf) Delete(key string) (err error) {
	defer noteFull(&err)
	if err := os.Remove(s.path(key)); err != nil {
		return err
	}
	return syncDir(s.dir)
}

func syncDir(path string) (err error) {
	defer noteFull(&err)
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, fs.ErrInvalid) { // some file systems cannot
		err = nil
	}
	return errors.Join(err, dir.Close())
}
