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

// Target is where a path leads. A regular local file also has an identity, which
// its hard links share.
func (l *Locator) Target(name string) (key, identity string) {
	if l.local == nil {
		return l.Key(name), ""
	}
	target := filepath.Join(l.followed(filepath.Join(l.local.folder, path.Dir(name))), path.Base(name))
	info, err := os.Lstat(target)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return asKey(l.followed(target)), ""
	}
	if err == nil && info.Mode().IsRegular() {
		device, inode := fileID(info)
		identity = "inode:" + strconv.FormatUint(device, 36) + "." + strconv.FormatUint(inode, 36) + "/"
	}
	return asKey(target), identity
}
