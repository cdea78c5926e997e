package fileformat

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flightgate/pushdown"
)

const (
	maxPathBytes = 4096
	// maxAlternatives bounds the paths that the braces of one glob stand for.
	maxAlternatives = 1000
)

// roots are the absolute spellings of a source's folder.
type roots []string

func rootsOf(location string) roots {
	if strings.Contains(location, "://") {
		folder, _, _ := strings.Cut(location, "?")
		return roots{strings.TrimRight(folder, "/")}
	}
	absolute, _ := filepath.Abs(location) // the store was opened with it
	all := roots{absolute}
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

// relative returns a path as the store spells it. It looks at no file, so its
// answer says nothing of what exists outside the source.
func (r roots) relative(given string) (string, error) {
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

// expandBraces spells out each {a,b} of a glob. Unpaired braces are plain text.
func expandBraces(glob string) (all []string, err error) {
	for pending := []string{glob}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		open, end := outerBraces(next)
		if open < 0 {
			all = append(all, next)
			continue
		}
		for _, choice := range slices.Backward(splitOutsideBraces(next[open+1 : end])) {
			pending = append(pending, next[:open]+choice+next[end+1:])
		}
		if len(all)+len(pending) > maxAlternatives || strings.Count(next, "{") > maxDepth {
			return nil, pushdown.Errorf(pushdown.ResourceExhausted,
				"the glob %.200q has more than %d alternatives or %d braces; use a wildcard", glob, maxAlternatives, maxDepth)
		}
	}
	return all, nil
}

func outerBraces(glob string) (open, end int) {
	open = strings.IndexByte(glob, '{')
	for i, depth := open, 0; open >= 0 && i < len(glob); i++ {
		switch glob[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return open, i
			}
		}
	}
	return -1, -1
}

func hasWildcard(name string) bool { return strings.ContainsAny(name, "*?[") }

// glob is a pattern cut at its first wildcard.
type glob struct {
	folder   string
	segments []string
}

const anyFolders = "**"

func parseGlob(name string) (glob, error) {
	segments := strings.Split(name, "/")
	first := slices.IndexFunc(segments, hasWildcard)
	if first < 0 {
		return glob{folder: name}, nil
	}
	g := glob{folder: path.Clean(strings.Join(segments[:first], "/"))}
	for _, segment := range segments[first:] {
		segment = strings.ReplaceAll(segment, "[!", "[^")
		if _, err := path.Match(segment, ""); err != nil {
			return g, pushdown.Errorf(pushdown.InvalidArgument, "the glob %q is malformed; close each [ with ]", name)
		}
		g.segments = append(g.segments, segment)
	}
	if g.segments[len(g.segments)-1] == anyFolders {
		g.segments = append(g.segments, "*")
	}
	return g, nil
}

// step matches one name at some positions. It returns where the glob goes on
// inside that name, and whether the name ends a match.
func (g glob) step(positions []int, name string) (next []int, whole bool) {
	for _, at := range positions {
		for ; g.segments[at] == anyFolders; at++ {
			next = append(next, at)
		}
		if ok, _ := path.Match(g.segments[at], name); ok && at == len(g.segments)-1 { // parseGlob checked it
			whole = true
		} else if ok {
			next = append(next, at+1)
		}
	}
	slices.Sort(next)
	return slices.Compact(next), whole
}

// choosesNames reports whether a glob says anything of its files' names.
func (g glob) choosesNames() bool { return strings.Trim(g.segments[len(g.segments)-1], "*") != "" }
