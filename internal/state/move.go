package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// At returns a folder to look into or move things between. It creates nothing,
// so it has neither a key nor a place to spill.
func At(path string) *Folder { return &Folder{path: path} }

// Documents returns those of a shelf, which need not exist, by file name.
func (f *Folder) Documents(shelf string) (map[string]Document, error) {
	documents, err := (&Shelf{dir: filepath.Join(f.path, shelf)}).All()
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return documents, err
}

// MoveDocument moves one to another folder's shelf, or gives fs.ErrExist.
func (f *Folder) MoveDocument(shelf, file string, to *Folder) error {
	target, err := to.Shelf(shelf)
	if err != nil {
		return err
	}
	from := filepath.Join(f.path, shelf, file)
	if err := os.Link(from, filepath.Join(target.dir, file)); err != nil {
		return err
	}
	if err := syncDir(target.dir); err != nil {
		return err
	}
	return os.Remove(from)
}

// MoveStream moves one to another folder, or gives fs.ErrExist or [ErrLocked].
func (f *Folder) MoveStream(name string, to *Folder) error {
	dir := f.Stream(name)
	if err := dir.Lock(); err != nil {
		return err
	}
	defer dir.Unlock()
	if err := os.MkdirAll(to.streamRoot(), 0o700); err != nil {
		return err
	}
	return dir.Publish(to.Stream(name))
}
