package filestore

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flightgate/pushdown"
)

const maxPathBytes = 4096

// Roots are the absolute spellings of a source's folder.
type Roots []string

func rootsOf(location string) Roots {
	if strings.Contains(location, "://") {
		folder, _, _ := strings.Cut(location, "?")
		return Roots{strings.TrimRight(folder, "/")}
	}
	absolute, _ := filepath.Abs(location) // the store was opened with it
	all := Roots{absolute}
	if target, err := filepath.EvalSymlinks(absolute); err == nil {
		all = append(all, target)
	}
	info, err := os.Stat(absolute)
	for i := range all {
		if err == nil && !info.IsDir() {
			all[i] = filepath.Dir(all[i])
		}
		all[i] = strings.TrimSuffix(filepath.ToSlash(all[i]), "/")
	}
	return all
}

// Relative returns a path as the store spells it. It looks at no file, so its
// answer says nothing of what exists outside the source.
func (r Roots) Relative(given string) (string, error) {
	if given == "" || len(given) > maxPathBytes || strings.ContainsRune(given, 0) {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "the path %.200q must have 1 to %d bytes and no NUL", given, maxPathBytes)
	}
	name, absolute := cleanAbsolute(given)
	if absolute {
		at := slices.IndexFunc(r, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
		if at < 0 {
			return "", outside(given)
		}
		name = "." + name[len(r[at]):]
	}
	if name = path.Clean(name); name == ".." || strings.HasPrefix(name, "../") {
		return "", outside(given)
	}
	return name, nil
}

// Within is Relative for a path that starts from a folder, unless it is absolute.
func (r Roots) Within(folder, given string) (string, error) {
	if _, absolute := cleanAbsolute(given); !absolute {
		given = "./" + path.Join(folder, given)
	}
	return r.Relative(given)
}

// cleanAbsolute gives one spelling to an absolute path or a URL.
func cleanAbsolute(given string) (name string, absolute bool) {
	if local, ok := strings.CutPrefix(given, "file:/"); ok {
		given = "/" + strings.TrimPrefix(local, "/localhost/")
	}
	if path.IsAbs(given) {
		return path.Clean(given), true
	}
	scheme, rest, ok := strings.Cut(given, "://")
	if !ok || strings.Contains(scheme, "/") {
		return given, false
	}
	if scheme == "s3a" || scheme == "s3n" { // Hadoop's names
		scheme = "s3"
	}
	return scheme + "://" + path.Clean(rest), true
}

func outside(given string) error {
	return pushdown.Errorf(pushdown.PermissionDenied, "the path %q is outside the source; only paths beneath a source can be read", given)
}
