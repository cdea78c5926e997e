package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/project"
	"flightgate/internal/config"
	"flightgate/pushdown"
)

// listingPatience is how long sources have to show whose a stored view is.
const listingPatience = 10 * time.Second

// userDir is where this user's state and shell history live by default.
func userDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "flightgate"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "flightgate"), err
}

// defaultStateDir is the root of all projects' state folders. It refuses to put
// the ticket key and spilled rows among the data.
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

// claimState returns the state folder of a server that is given none.
func claimState(ctx context.Context, file config.File, log zerolog.Logger) (string, error) {
	root, err := defaultStateDir(file.Sources)
	if err != nil {
		return "", err
	}
	start, err := project.StartOf(file)
	if err != nil {
		return "", err
	}
	// A start that is bound to fail, as in the wrong folder, must claim nothing.
	opened, err := openSources(file.Sources, mounted{}, zerolog.Nop())
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, listingPatience)
	defer cancel()
	listings := map[string]func() ([]pushdown.TableName, error){}
	for _, mount := range opened.mounts {
		listings[pushdown.FoldName(mount.Name)] = sync.OnceValues(func() ([]pushdown.TableName, error) { return mount.Source.Tables(ctx) })
	}
	dir, passedOver, err := project.Claim(root, start, func(name string) ([]pushdown.TableName, error) { return listings[name]() })
	if err = errors.Join(err, closeSources(opened.mounts)); err != nil {
		return "", fmt.Errorf("cannot use the default state folder: %w; or name another with --state", err)
	}
	if len(passedOver) > 0 {
		log.Warn().Strs("folders", passedOver).
			Msg("views or streams in other state folders seem to be of other projects; to use such a folder, name it with --state")
	}
	return dir, nil
}

// findState is claimState for a command that must change nothing.
func findState(file config.File) string {
	root, noRoot := defaultStateDir(file.Sources)
	start, noStart := project.StartOf(file)
	if noRoot != nil || noStart != nil {
		return ""
	}
	dir, _ := project.Find(root, start) // without one there are no views
	return dir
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
