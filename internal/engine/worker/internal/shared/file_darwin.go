package shared

import "os"

func unnamedFile() (*os.File, error) {
	file, err := os.CreateTemp("", "flightgate-batches-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
