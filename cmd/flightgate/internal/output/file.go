package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File appears under its name only when committed. Until then, a file that
// already has the name is untouched.
type File struct {
	file   *os.File
	name   string
	target string // empty for a device or pipe, which is written in place
}

// Create starts a file.
func Create(name string) (*File, error) {
	f := &File{name: name}
	existing, err := os.Stat(name)
	switch {
	case err != nil:
		err = f.stage(name, 0o666)
	case existing.Mode().IsRegular():
		err = f.stageReplacement(existing.Mode().Perm())
	default:
		f.file, err = os.OpenFile(name, os.O_WRONLY, 0)
	}
	return f, f.explain(err)
}

func (f *File) stageReplacement(mode fs.FileMode) error {
	target, err := filepath.EvalSymlinks(f.name)
	if err != nil {
		return err
	}
	return f.stage(target, mode)
}

// stage opens a hidden name, which a gateway serving the folder ignores.
func (f *File) stage(target string, mode fs.FileMode) (err error) {
	f.target = target
	staged := filepath.Join(filepath.Dir(target), ".flightgate-"+rand.Text()+".partial")
	f.file, err = os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.explain(err)
}

// Rewind empties the file, and reports false for a device or pipe, which cannot be.
func (f *File) Rewind() bool {
	if f.target == "" || f.file.Truncate(0) != nil {
		return false
	}
	_, err := f.file.Seek(0, io.SeekStart)
	return err == nil
}

// Commit gives the file its name.
func (f *File) Commit() error {
	if f.target == "" {
		return f.explain(f.file.Close())
	}
	if err := cmp.Or(f.file.Sync(), f.file.Close()); err != nil {
		return f.explain(err)
	}
	return f.explain(os.Rename(f.file.Name(), f.target))
}

// Discard removes the file unless it was committed.
func (f *File) Discard() {
	_ = f.file.Close()
	if f.target != "" {
		_ = os.Remove(f.file.Name())
	}
}

// explain names the file that the user asked for, not the staged one.
func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", f.name, cmp.Or(errors.Unwrap(err), err))
}
