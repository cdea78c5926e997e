package listing

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Paths is the files and folders that a table's paths and globs name.
type Paths struct {
	lister *Lister
	table  tableformat.Table
	found  []candidate
	roots  map[string]string // as in [partitioning.Rules]
	// reached are the folders known to be inside the source and outside any log.
	reached map[string]bool
	base    string // the option base_path, resolved
}

// Resolve looks up a table's paths, and goes into no folder that they name.
func (l *Lister) Resolve(ctx context.Context, table tableformat.Table) (_ *Paths, err error) {
	p := &Paths{lister: l, table: table, roots: map[string]string{}, reached: map[string]bool{}}
	if given := table.Options.BasePath; given != "" {
		if p.base, err = l.Store.Relative(given); err != nil {
			return nil, err
		}
	}
	if table.Path != "" {
		own := storage.Entry{Object: storage.Object{Path: table.Path}, Folder: true}
		if table.IsFile {
			if own, err = l.Store.Stat(ctx, table.Path); err != nil {
				return nil, err
			}
		}
		if err := p.add(candidate{Entry: own, chosen: true, named: true}, own.Path, ""); err != nil {
			return nil, err
		}
	}
	for _, given := range table.Options.Paths {
		if err := p.addPath(ctx, given, ""); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(table.Options.Partitions)) {
		if slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return !partitioning.IsPartition(part) }) {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "the partition %q must have the form key=value, or key=value/key=value", name)
		}
		if err := p.addPath(ctx, table.Options.Partitions[name], name); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// addPath adds what a path names or, failing that, what it matches as a glob.
func (p *Paths) addPath(ctx context.Context, given, partition string) error {
	name, err := p.lister.Store.Relative(given)
	if err != nil {
		return err
	}
	entry, err := p.reach(ctx, name)
	if err == nil {
		return p.add(candidate{Entry: entry, chosen: true, named: true}, name, partition)
	}
	if pushdown.CodeOf(err) != pushdown.NotFound || !strings.ContainsAny(name, "*?[{") {
		return err
	}
	alternatives, err := expandBraces(name)
	before := len(p.found)
	for i := 0; err == nil && i < len(alternatives); i++ {
		if err = p.addGlob(ctx, alternatives[i], partition); pushdown.CodeOf(err) == pushdown.NotFound {
			err = nil
		}
	}
	if err == nil && len(p.found) == before {
		return pushdown.Errorf(pushdown.NotFound, "nothing matches %q", given)
	}
	return err
}

func (p *Paths) addGlob(ctx context.Context, given, partition string) error {
	name, err := p.lister.Store.Relative(given)
	if err != nil {
		return err
	}
	pattern, err := parseGlob(name)
	if err != nil {
		return err
	}
	start, err := p.reach(ctx, pattern.folder)
	matches := []candidate{{Entry: start, chosen: true, named: true}}
	if err == nil && pattern.segments != nil {
		matches, err = p.lister.descend(ctx, []*visit{{Object: start.Object, positions: []int{0}}}, pattern.look)
	}
	for i := 0; err == nil && i < len(matches); i++ {
		err = p.add(matches[i], pattern.folder, partition)
	}
	return err
}

// reach describes a path, having checked each folder on the way to it.
func (p *Paths) reach(ctx context.Context, name string) (storage.Entry, error) {
	if name == storage.Root {
		return storage.Entry{Object: storage.Object{Path: name}, Folder: true}, nil
	}
	if p.table.AdHoc && slices.ContainsFunc(strings.Split(name, "/"), partitioning.HiddenFolder) {
		return storage.Entry{}, pushdown.Errorf(pushdown.PermissionDenied,
			"the path %q has a hidden name in it, and those are never read as data", name)
	}
	if parent := path.Dir(name); !p.reached[parent] {
		if err := p.pass(ctx, parent); pushdown.CodeOf(err) == pushdown.NotFound {
			return storage.Entry{}, missing(name)
		} else if err != nil {
			return storage.Entry{}, err
		}
	}
	entry, err := p.lister.Store.Stat(ctx, name)
	switch pushdown.CodeOf(err) {
	case pushdown.NotFound:
		return entry, missing(name)
	case pushdown.FailedPrecondition: // a link that leaves, or a file that the server may not read
		return entry, pushdown.Errorf(pushdown.PermissionDenied, "%w", err)
	}
	return entry, err
}

func (p *Paths) pass(ctx context.Context, folder string) error {
	if _, err := p.reach(ctx, folder); err != nil {
		return err
	}
	log, err := p.lister.logIn(ctx, folder)
	if log != nil {
		return log.Refuse(fmt.Sprintf("the path lies inside %q, which is", folder))
	}
	p.reached[folder] = err == nil
	return err
}

func missing(name string) error {
	return pushdown.Errorf(pushdown.NotFound, "there is no file or folder %q in the source", name)
}

// add takes a file or folder that the user spelt out as far as literal.
func (p *Paths) add(match candidate, literal, partition string) error {
	root := match.Path
	switch {
	case !match.Folder && match.whyUnopened() != "": // it is only reported, so it has no say in the columns
		p.found = append(p.found, match)
		return checkCount(len(p.found))
	case partition != "":
	case p.base != "":
		if root = p.base; root != storage.Root && !strings.HasPrefix(match.Path+"/", root+"/") {
			return pushdown.Errorf(pushdown.InvalidArgument, "base_path %q is not a folder above %q", p.table.Options.BasePath, match.Path)
		}
	case p.table.Options.WholePath:
		root = rootOf(match.Entry, storage.Root)
	default:
		root = rootOf(match.Entry, literal)
	}
	if other := p.roots[root]; other != "" && other != partition {
		return pushdown.Errorf(pushdown.InvalidArgument, "the partitions %q and %q have the same location, %q", other, partition, root)
	}
	p.roots[root], p.found = partition, append(p.found, match)
	return checkCount(len(p.found))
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

// Log returns the format that reads the table, if it is one folder with a log.
func (p *Paths) Log(ctx context.Context) (log *tableformat.Format, folder string, err error) {
	options, first := p.table.Options, p.found[0]
	if len(p.found) == 1 && first.Folder && options.FileFormat == nil {
		if log, err = p.lister.logIn(ctx, first.Path); err != nil {
			return nil, "", err
		}
	}
	if wanted := options.TableFormat; wanted != nil && log != wanted {
		return nil, "", pushdown.Errorf(pushdown.InvalidArgument,
			"the format %s needs one folder with a %s in it, and %q is not that", wanted.Name, wanted.Marker, first.Path)
	}
	return log, first.Path, nil
}

// Walk replaces each folder with what it holds.
func (p *Paths) Walk(ctx context.Context) (*Found, error) {
	var folders []*visit
	var tops []string
	files := slices.DeleteFunc(p.found, func(match candidate) bool {
		if match.Folder {
			folders, tops = append(folders, &visit{Object: match.Object, leftover: match.leftover}), append(tops, match.Path)
		}
		return match.Folder
	})
	below, err := p.lister.descend(storage.WithWalk(ctx, tops...), folders, everything)
	if len(files) > 0 {
		below = append(files, below...)
	}
	return &Found{p.lister, below}, err
}

// Rules say which folders of the files' paths give columns.
func (p *Paths) Rules() partitioning.Rules {
	options := p.table.Options
	rules := partitioning.Rules{Roots: p.roots, Off: options.NoPartitions, NullMarker: options.NullMarker, Declared: partitioning.ColumnsOf(slices.Concat(options.Types, options.Schema))}
	for root, partition := range p.roots {
		if len(p.roots) == 1 && partition == "" {
			rules.Base, rules.Roots = root, nil
		}
	}
	return rules
}
