package main

import (
	"fmt"
	"os"
	"path/filepath"

	"flightgate/internal/config"
)

// userDir is where this user's state and shell history live by default.
func userDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "flightgate"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "flightgate"), err
}

// defaultStateDir refuses to put the ticket key and spilled rows among the data.
func defaultStateDir(sources []config.Source) (string, error) {
	dir, err := userDir()
	if err != nil {
		return "", fmt.Errorf("there is no default state folder (%w); name one with --state", err)
	}
	for _, source := range sources {
		if source.Kind == config.Files && isInside(dir, source.Location) {
			return "", fmt.Errorf("the default state folder %s is inside the source %s; "+
				"name one outside it with --state", dir, source.Name)
		}
	}
	return dir, nil
}

func isInside(path, folder string) bool {
	relative, err := filepath.Rel(realPath(folder), realPath(path))
	return err == nil && filepath.IsLocal(relative)
}

// realPath resolves links in as much of the path as exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// inTemporaryDir lends work a private folder.
func inTemporaryDir(work func(dir string) error) error {
	dir, err := os.MkdirTemp("", "flightgate-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return work(dir)
}
