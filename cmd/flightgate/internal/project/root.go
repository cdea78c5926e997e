package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/internal/config"
	"flightgate/pushdown"
)

// listingPatience is how long sources have to show whose a stored view is.
const listingPatience = 10 * time.Second

// UserDir is where this user's state and shell history live by default.
func UserDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "flightgate"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "flightgate"), err
}

// Root holds all projects' state folders. It refuses to put
// the ticket key and spilled rows among the data.
func Root(sources []config.Source) (string, error) {
	dir, err := UserDir()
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

// Claim returns the state folder of a server that is given none, and makes it if need be.
func Claim(ctx context.Context, file config.File, mounts []catalog.Mount, log zerolog.Logger) (string, error) {
	root, err := Root(file.Sources)
	if err != nil {
		return "", err
	}
	start, err := startOf(file)
	if err != nil {
		return "", err
	}
	dir, passedOver, err := start.claim(root, sync.OnceValues(func() ([]pushdown.TableName, bool) { return tablesOf(ctx, mounts) }))
	if err != nil {
		return "", fmt.Errorf("cannot use the default state folder: %w; or name another with --state", err)
	}
	if len(passedOver) > 0 {
		log.Warn().Strs("folders", passedOver).
			Msg("views or streams in other state folders seem to be of other projects; to use such a folder, name it with --state")
	}
	return dir, nil
}

func tablesOf(ctx context.Context, mounts []catalog.Mount) (all []pushdown.TableName, complete bool) {
	ctx, cancel := context.WithTimeout(ctx, listingPatience)
	defer cancel()
	complete = true
	for _, mount := range mounts {
		if tables, err := mount.Source.Tables(ctx); err == nil {
			all = append(all, tables...)
		} else {
			complete = false
		}
	}
	return all, complete
}

// Find is Claim for a command that must change nothing. It falls back on the root.
func Find(file config.File) string {
	root, _ := Root(file.Sources)
	start, err := startOf(file)
	if err != nil || root == "" {
		return root
	}
	folders, _ := foldersIn(root) // what cannot be read has no views
	return cmp.Or(start.choose(folders).path, root)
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
