package fileformat

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// gathering turns a table's paths into files and folders.
type gathering struct {
	*tracker
	found []candidate       // files and folders
	roots map[string]string // as in [partitioning.Rules]
	// reached are the folders known to be inside the source and outside any log.
	reached map[string]bool
	base    string // the option base_path, resolved
}

// listViewed finds the table's files, less those that journals hide.
func (t *tracker) listViewed(ctx context.Context, known views) (listing, error) {
	if t.at.inside != "" {
		return listing{}, refuseFormat("the source lies inside", t.at.inside)
	}
	g := gathering{tracker: t, roots: map[string]string{}, reached: map[string]bool{}}
	if err := g.gather(ctx); err != nil {
		return listing{}, err
	}
	if logged, err := g.isDelta(ctx); err != nil {
		return listing{}, err
	} else if logged {
		return t.listDelta(ctx, g.found[0].Path)
	}
	files, err := g.files(ctx)
	if err == nil {
		files, err = known.without(ctx, files)
	}
	if err != nil {
		return listing{}, err
	}
	listed, err := t.source.sortOut(ctx, files, t.options.format)
	if err != nil {
		return listing{}, err
	}
	listed.rules, listed.views = g.rules(), known
	return listed, listed.adoptJournal(t.options)
}

func (g *gathering) gather(ctx context.Context) (err error) {
	if given := g.options.basePath; given != "" {
		if g.base, err = g.source.roots.relative(given); err != nil {
			return err
		}
	}
	if g.at.path != "" {
		own := storage.Entry{Object: storage.Object{Path: g.at.path}, Folder: true}
		if g.at.isFile {
			if own, err = g.source.store.Stat(ctx, g.at.path); err != nil {
				return err
			}
		}
		if err := g.add(candidate{Entry: own, chosen: true, named: true}, own.Path, ""); err != nil {
			return err
		}
	}
	for _, given := range g.options.paths {
		if err := g.addPath(ctx, given, ""); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.options.partitions)) {
		if slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return !partitioning.IsPartition(part) }) {
			return invalidOption("the partition %q must have the form key=value, or key=value/key=value", name)
		}
		if err := g.addPath(ctx, g.options.partitions[name], name); err != nil {
			return err
		}
	}
	return nil
}

// addPath adds what a path names or, failing that, what it matches as a glob.
func (g *gathering) addPath(ctx context.Context, given, partition string) error {
	name, err := g.source.roots.relative(given)
	if err != nil {
		return err
	}
	entry, err := g.reach(ctx, name)
	if err == nil {
		return g.add(candidate{Entry: entry, chosen: true, named: true}, name, partition)
	}
	if pushdown.CodeOf(err) != pushdown.NotFound || !strings.ContainsAny(name, "*?[{") {
		return err
	}
	alternatives, err := expandBraces(name)
	before := len(g.found)
	for i := 0; err == nil && i < len(alternatives); i++ {
		if err = g.addGlob(ctx, alternatives[i], partition); pushdown.CodeOf(err) == pushdown.NotFound {
			err = nil
		}
	}
	if err == nil && len(g.found) == before {
		return pushdown.Errorf(pushdown.NotFound, "nothing matches %q", given)
	}
	return err
}

func (g *gathering) addGlob(ctx context.Context, given, partition string) error {
	name, err := g.source.roots.relative(given)
	if err != nil {
		return err
	}
	pattern, err := parseGlob(name)
	if err != nil {
		return err
	}
	start, err := g.reach(ctx, pattern.folder)
	matches := []candidate{{Entry: start, chosen: true, named: true}}
	if err == nil && pattern.segments != nil {
		matches, err = g.source.descend(ctx, []*visit{{Object: start.Object, positions: []int{0}}}, pattern.look)
	}
	for i := 0; err == nil && i < len(matches); i++ {
		err = g.add(matches[i], pattern.folder, partition)
	}
	return err
}

// look takes a folder's matches, and goes into the folders that may hold more.
func (g glob) look(folder *visit, held contents) (result visited, err error) {
	if folder.logged == nil && held.format != "" {
		folder.logged = refuseFormat(fmt.Sprintf("the glob reaches into %q, which is", folder.Path), held.format)
	}
	besidePartitions, asked := held.partitioned(), g.asksFor()
	for _, entry := range held.hidden {
		if next, whole := g.step(folder.positions, entry.Name); (whole || entry.Folder && len(next) > 0) && folder.logged == nil {
			result.found = append(result.found, hiddenCandidate(entry))
		}
	}
	for _, entry := range slices.Concat(held.folders, held.files) {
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

// reach describes a path, having checked each folder on the way to it.
func (g *gathering) reach(ctx context.Context, name string) (storage.Entry, error) {
	if name == storage.Root {
		return storage.Entry{Object: storage.Object{Path: name}, Folder: true}, nil
	}
	if g.at.definition != "" && slices.ContainsFunc(strings.Split(name, "/"), partitioning.HiddenFolder) {
		return storage.Entry{}, pushdown.Errorf(pushdown.PermissionDenied,
			"the path %q has a hidden name in it, and those are never read as data", name)
	}
	if parent := path.Dir(name); !g.reached[parent] {
		if err := g.pass(ctx, parent); pushdown.CodeOf(err) == pushdown.NotFound {
			return storage.Entry{}, missing(name)
		} else if err != nil {
			return storage.Entry{}, err
		}
	}
	entry, err := g.source.store.Stat(ctx, name)
	switch pushdown.CodeOf(err) {
	case pushdown.NotFound:
		return entry, missing(name)
	case pushdown.FailedPrecondition: // a link that leaves, or a file that the server may not read
		return entry, pushdown.Errorf(pushdown.PermissionDenied, "%w", err)
	}
	return entry, err
}

func (g *gathering) pass(ctx context.Context, folder string) error {
	if _, err := g.reach(ctx, folder); err != nil {
		return err
	}
	format, err := g.source.logIn(ctx, folder)
	if format != "" {
		return refuseFormat(fmt.Sprintf("the path lies inside %q, which is", folder), format)
	}
	g.reached[folder] = err == nil
	return err
}

func missing(name string) error {
	return pushdown.Errorf(pushdown.NotFound, "there is no file or folder %q in the source", name)
}

// add takes a file or folder that the user spelt out as far as literal.
func (g *gathering) add(match candidate, literal, partition string) error {
	root := match.Path
	switch {
	case !match.Folder && match.whyUnopened() != "": // it is only reported, so it has no say in the columns
		g.found = append(g.found, match)
		return checkCount(len(g.found))
	case partition != "":
	case g.base != "":
		if root = g.base; root != storage.Root && !strings.HasPrefix(match.Path+"/", root+"/") {
			return invalidOption("base_path %q is not a folder above %q", g.options.basePath, match.Path)
		}
	case g.options.wholePath:
		root = rootOf(match.Entry, storage.Root)
	default:
		root = rootOf(match.Entry, literal)
	}
	if other := g.roots[root]; other != "" && other != partition {
		return invalidOption("the partitions %q and %q have the same location, %q", other, partition, root)
	}
	g.roots[root], g.found = partition, append(g.found, match)
	return checkCount(len(g.found))
}

// rootOf returns the folder whose key=value folders are a match's columns:
// all of those that lie below literal.
func rootOf(match storage.Entry, literal string) string {
	root := match.Path
	if !match.Folder {
		root = path.Dir(root)
	}
	for folder := root; folder != storage.Root && (literal == storage.Root || len(folder) > len(literal)); folder = path.Dir(folder) {
		if partitioning.IsPartition(path.Base(folder)) {
			root = path.Dir(folder)
		}
	}
	return root
}

func (g *gathering) isDelta(ctx context.Context) (bool, error) {
	format, declared := "", g.options.format
	if len(g.found) == 1 && g.found[0].Folder && (declared == "" || declared == formatDelta) {
		var err error
		if format, err = g.source.logIn(ctx, g.found[0].Path); err != nil {
			return false, err
		}
	}
	if declared == formatDelta && format != deltaTable {
		return false, invalidOption("the format delta needs one folder with a _delta_log in it, and %q is not that", g.found[0].Path)
	}
	return format == deltaTable, nil
}

// files replaces each folder that was found with what it holds.
func (g *gathering) files(ctx context.Context) ([]candidate, error) {
	var folders []*visit
	files := slices.DeleteFunc(g.found, func(match candidate) bool {
		if match.Folder {
			folders = append(folders, &visit{Object: match.Object, leftover: match.leftover})
		}
		return match.Folder
	})
	below, err := g.source.descend(walking(ctx, folders), folders, withHidden)
	if len(files) == 0 {
		return below, err
	}
	return append(files, below...), err
}

func (g *gathering) rules() partitioning.Rules {
	rules := partitioning.Rules{Roots: g.roots, Off: g.options.noPartitions, NullMarker: g.options.nullMarker, Declared: columnsOf(g.options.schema)}
	for root, partition := range g.roots {
		if len(g.roots) == 1 && partition == "" {
			rules.Base, rules.Roots = root, nil
		}
	}
	return rules
}
