package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	fileHeader    = "flightgate state 1\n"
	stagingPrefix = ".staged-"
)

// createFile publishes a file that only its owner can read, unless one of that
// name exists.
func createFile(path string, content []byte) error {
	if err := publishFile(path, content, os.Link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// publishFile writes and syncs a file under another name, then links or renames it.
func publishFile(path string, content []byte, publish func(staged, path string) error) (err error) {
	defer noteFull(&err)
	staged, err := os.CreateTemp(filepath.Dir(path), stagingPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(staged.Name()) }()
	_, err = staged.Write(append([]byte(fileHeader), content...))
	if err = errors.Join(err, staged.Sync(), staged.Close()); err != nil {
		return err
	}
	return publish(staged.Name(), path)
}

func readFile(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, known := bytes.CutPrefix(file, []byte(fileHeader))
	if !known {
		return nil, fmt.Errorf("%s is damaged or from a newer version of Flightgate; upgrade, or delete it", path)
	}
	return content, nil
}
