package storage

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Locator spells a store's paths so that one file is known under any of its names,
// and through any store. Each key ends with a slash. It remembers the links that it
// follows, so it is for one use.
type Locator struct {
	top     string // the store's own key
	local   *local
	folders map[string]string // with their links followed
}

func (s *bucketStore) Locator() *Locator {
	return &Locator{top: "s3://" + path.Join(s.bucket, s.root) + "/"}
}

func (l *local) Locator() *Locator {
	locator := &Locator{local: l, folders: map[string]string{}}
	locator.top = asKey(locator.followed(l.folder))
	return locator
}

func asKey(name string) string { return strings.TrimSuffix(filepath.ToSlash(name), "/") + "/" }

// followed leaves a path that leads nowhere as it is: nothing can be read there.
func (l *Locator) followed(folder string) string {
	target, known := l.folders[folder]
	if !known {
		var err error
		if target, err = filepath.EvalSymlinks(folder); err != nil {
			target = folder
		}
		l.folders[folder] = target
	}
	return target
}

// Key is where a path is, taken at its word.
func (l *Locator) Key(name string) string {
	if name == Root {
		return l.top
	}
	return l.top + name + "/"
}

// Target is where a path leads.
type Target struct {
	Key string
	// Identity is what a regular local file shares with its hard links, and Linked says that it has some.
	Identity string
	Linked   bool
}

// Target follows a path's links.
func (l *Locator) Target(name string) Target {
	if l.local == nil {
		return Target{Key: l.Key(name)}
	}
	target := filepath.Join(l.followed(filepath.Join(l.local.folder, path.Dir(name))), path.Base(name))
	info, err := os.Lstat(target)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return Target{Key: asKey(l.followed(target))}
	}
	found := Target{Key: asKey(target)}
	if err == nil && info.Mode().IsRegular() {
		device, inode := fileID(info)
		found.Linked = linkCount(info) > 1
		found.Identity = "inode:" + strconv.FormatUint(device, 36) + "." + strconv.FormatUint(inode, 36) + "/"
	}
	return found
}
