package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// ErrLocked means that another process holds a stream's folder.
var ErrLocked = errors.New("another process holds it")

// StreamDir is the folder of one stream's logs, which may not exist.
type StreamDir struct {
	path string
	lock *os.File
}

func (f *Folder) streamRoot() string { return filepath.Join(f.path, "streams") }

// Stream returns the folder for a name of at most 80 bytes.
func (f *Folder) Stream(name string) *StreamDir {
	var escaped strings.Builder
	for _, b := range []byte(name) {
		if 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return &StreamDir{path: filepath.Join(f.streamRoot(), escaped.String())}
}

// Streams lists the names that have a folder.
func (f *Folder) Streams() (names []string, err error) {
	entries, err := os.ReadDir(f.streamRoot())
	for _, entry := range entries {
		if name, err := url.PathUnescape(entry.Name()); err == nil && entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, name)
		}
	}
	return names, err
}

// StageStream returns a new, locked folder that has no name until it is published.
func (f *Folder) StageStream() (_ *StreamDir, err error) {
	defer noteFull(&err)
	path, err := os.MkdirTemp(f.streamRoot(), stagingPrefix)
	if err != nil {
		return nil, err
	}
	dir := &StreamDir{path: path}
	return dir, dir.Lock()
}

// Publish moves a staged folder to its place, or gives fs.ErrExist.
func (d *StreamDir) Publish(as *StreamDir) (err error) {
	defer noteFull(&err)
	if err := os.Rename(d.path, as.path); err != nil {
		return err
	}
	d.path = as.path
	return syncDir(filepath.Dir(d.path))
}

// Exists reports whether the folder does.
func (d *StreamDir) Exists() bool {
	_, err := os.Stat(d.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Log returns one of the folder's logs. Replace creates it.
func (d *StreamDir) Log(name string) *Log { return &Log{path: filepath.Join(d.path, name)} }

// Lock claims the folder until Unlock or the end of the process.
func (d *StreamDir) Lock() error {
	dir, err := os.Open(d.path)
	if err != nil {
		return err
	}
	if !tryLock(dir) {
		return errors.Join(ErrLocked, dir.Close())
	}
	// Its last holder may have removed it between the two calls above.
	opened, _ := dir.Stat()
	if named, err := os.Stat(d.path); err != nil || !os.SameFile(opened, named) {
		return errors.Join(fs.ErrNotExist, dir.Close())
	}
	d.lock = dir
	return nil
}

// Unlock lets another process claim the folder.
func (d *StreamDir) Unlock() {
	if d.lock != nil {
		_ = d.lock.Close() // nothing was written to it
		d.lock = nil
	}
}

// Remove deletes a locked folder, so that no part of it is ever seen alone.
func (d *StreamDir) Remove() (err error) {
	defer noteFull(&err)
	root := filepath.Dir(d.path)
	hidden := filepath.Join(root, stagingPrefix+rand.Text())
	if err := os.Rename(d.path, hidden); err != nil {
		return err
	}
	defer d.Unlock()
	return errors.Join(syncDir(root), os.RemoveAll(hidden))
}
