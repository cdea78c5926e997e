package listing

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// maxAlternatives bounds the paths that the braces of one glob stand for.
const maxAlternatives = 1000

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
		for _, choice := range slices.Backward(SplitOutsideBraces(next[open+1 : end])) {
			pending = append(pending, next[:open]+choice+next[end+1:])
		}
		if len(all)+len(pending) > maxAlternatives || strings.Count(next, "{") > MaxDepth {
			return nil, pushdown.Errorf(pushdown.ResourceExhausted,
				"the glob %.200q has more than %d alternatives or %d braces; use a wildcard", glob, maxAlternatives, MaxDepth)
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

// SplitOutsideBraces cuts at the commas that belong to no glob.
func SplitOutsideBraces(value string) (parts []string) {
	depth, start := 0, 0
	for i := range len(value) {
		switch {
		case value[i] == '{':
			depth++
		case value[i] == '}':
			depth = max(0, depth-1)
		case value[i] == ',' && depth == 0:
			parts, start = append(parts, value[start:i]), i+1
		}
	}
	return append(parts, value[start:])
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

// Covers reports whether a path or glob, relative to the source, names a file or a folder
// above it. The file need not exist.
func Covers(given, file string) bool {
	alternatives, _ := expandBraces(given) // one that is malformed can only be a plain path
	return glob{folder: given}.covers(file) || slices.ContainsFunc(alternatives, func(name string) bool {
		g, err := parseGlob(path.Clean(name))
		return err == nil && g.covers(file)
	})
}

func (g glob) covers(file string) bool {
	rest, isBelow := strings.CutPrefix(file, g.folder+"/")
	if !isBelow && g.folder != storage.Root {
		return file == g.folder && g.segments == nil
	}
	positions, whole := []int{0}, g.segments == nil
	for names := strings.Split(rest, "/"); !whole && len(names) > 0; names = names[1:] {
		positions, whole = g.step(positions, names[0])
	}
	return whole
}

// choosesNames reports whether a glob says anything of its files' names.
func (g glob) choosesNames() bool { return strings.Trim(g.segments[len(g.segments)-1], "*") != "" }

// asksFor returns the leftovers that a glob spells out, as *.bak and *.csv.* do.
func (g glob) asksFor() (most leftover) {
	for _, segment := range g.segments {
		most = max(most, leftoverOf(segment))
	}
	return most
}

// look takes a folder's matches, and goes into the folders that may hold more.
func (g glob) look(folder *visit, held Contents) (result visited, err error) {
	if folder.logged == nil && held.Log != nil {
		folder.logged = held.Log.Refuse(fmt.Sprintf("the glob reaches into %q, which is", folder.Path))
	}
	besidePartitions, asked := held.Partitioned(), g.asksFor()
	for _, entry := range held.Hidden {
		if next, whole := g.step(folder.positions, entry.Name); (whole || entry.Folder && len(next) > 0) && folder.logged == nil {
			result.found = append(result.found, hiddenCandidate(entry))
		}
	}
	for _, entry := range slices.Concat(held.Folders, held.Files) {
		leftover := folder.leftover || leftoverIn(entry) > asked
		switch next, whole := g.step(folder.positions, entry.Name); {
		case whole && folder.logged != nil:
			return result, folder.logged
		case whole:
			result.found = append(result.found, candidate{Entry: entry, besidePartitions: besidePartitions, chosen: g.choosesNames(), leftover: leftover})
		case len(next) > 0 && entry.Folder:
			result.below = append(result.below, &visit{entry.Object, folder, next, folder.logged, leftover})
		case len(next) > 0 && mayBeFolder(entry):
			return result, entry.Err // it may be a folder of matches
		}
	}
	return result, nil
}
