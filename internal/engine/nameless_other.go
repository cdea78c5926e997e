//go:build !linux

package engine

import (
	"errors"
	"os"
)

// descriptorFolder is where a process finds its open files by number.
const descriptorFolder = "/dev/fd/"

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "flightgate-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
