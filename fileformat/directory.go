package fileformat

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// sniffsPerFolder bounds the search for a Parquet file without its extension.
const sniffsPerFolder = 100

// location is where a table's files are.
type location struct {
	name pushdown.TableName
	// path is empty for a table that only its options define.
	path   string
	isFile bool
	inside string // the format of a logged table that encloses the source
	// options are nil unless the table is configured.
	options *tableOptions
	// definition spells out the [pushdown.Definition] that made the table, if any.
	definition string
}

// directory is the tables of a source, sorted by name.
type directory struct {
	tables  []location
	skipped []Skipped
	byName  map[pushdown.TableName][]location // in lower case
	// journals are the folders that have one, whether or not they are tables.
	journals []string
	// ambiguous holds, by lower-case name, the folders that could be a table or a
	// schema. Their sub-folders are tables, and the name itself is an error.
	ambiguous map[pushdown.TableName]string
	placed    atomic.Pointer[[]pushdown.Placed] // once a policy has asked
	// byPart has the paths that were looked at, for [Source.namesFor].
	byPart    map[string][]string
	indexOnce sync.Once
}

// survey sorts a source's paths into tables, schemas and the rest. A table has
// the whole name of its file or folder until names are settled.
type survey struct {
	*Source
	directory
	// unclaimed are paths that are no tables unless options name them.
	unclaimed []location
	inside    string // as in a location
}

func (s *Source) readDirectory(ctx context.Context) (*directory, error) {
	v := survey{Source: s}
	top, err := v.list(ctx, storage.Root)
	if err != nil {
		return nil, pushdown.Errorf(pushdown.Unavailable, "source %q: %w", s.store.Name(), err)
	}
	v.inside = s.enclosingFormat(ctx)
	if v.standingOf(ctx, storage.Root, top) == isRecorded || v.inside != "" || v.isOneTable(ctx, top) {
		v.add(mainSchema, s.store.Name(), location{path: storage.Root, inside: v.inside})
	} else {
		v.addFiles(ctx, mainSchema, top)
		v.addTopFolders(ctx, v.setAside(s.store.Name(), top.folders, isPartitionFolder))
	}
	v.settleNames()
	v.applyOptions()
	v.index()
	return &v.directory, ctx.Err()
}

// list also adds a folder's journal to the read set, as a commit can make or end a table.
func (v *survey) list(ctx context.Context, folder string) (contents, error) {
	held, err := v.Source.list(ctx, folder)
	if held.journaled && v.connections == nil {
		_, _ = v.store.Stat(ctx, path.Join(folder, journal.Folder)) // reading the journal reports a failure
	}
	return held, err
}

func (v *survey) add(schema, name string, at location) {
	at.name = pushdown.TableName{Schema: schema, Table: name}
	v.directory.tables = append(v.directory.tables, at)
}

func (v *survey) isTaken(schema, name string) bool {
	return slices.ContainsFunc(v.directory.tables, func(at location) bool {
		return at.name.Schema == schema && pushdown.SameName(stem(at.name.Table), stem(name))
	})
}

func (v *survey) skip(path, reason string) { v.skipped = append(v.skipped, Skipped{path, reason}) }

// pass skips a path that options may still make a table of.
func (v *survey) pass(schema string, entry storage.Entry, reason string) {
	v.skip(entry.Path, reason)
	name := pushdown.TableName{Schema: schema, Table: stem(entry.Name)}
	v.unclaimed = append(v.unclaimed, location{name: name, path: entry.Path, isFile: !entry.Folder})
}

func (v *survey) addFiles(ctx context.Context, schema string, held contents) {
	for _, file := range held.hidden {
		v.skip(file.Path, isHidden)
	}
	for _, file := range held.files {
		switch format, err := v.formatOf(ctx, file); {
		case errors.Is(err, storage.ErrDatabase):
			v.skip(file.Path, isDatabase)
		case err != nil:
			v.skip(file.Path, err.Error())
		case format == "" && leftoverIn(file) > ordinary:
			v.pass(schema, file, isLeftover)
		case format == "":
			v.pass(schema, file, notData)
		default:
			v.add(schema, file.Name, location{path: file.Path, isFile: true})
		}
	}
}

func (v *survey) addTopFolders(ctx context.Context, folders []storage.Entry) {
	var schemas []string
	var members []contents
	for _, folder := range folders {
		held, err := v.list(ctx, folder.Path)
		switch standing := v.standingOf(ctx, folder.Path, held); {
		case standing == isAbsent:
		case err != nil || standing == isRecorded || v.isTableNotSchema(ctx, folder.Name, held.withoutBackupFolders()),
			held.hasSuffixed() && !v.isTaken(mainSchema, folder.Name):
			v.add(mainSchema, folder.Name, location{path: folder.Path})
		case len(held.folders) == 0:
			v.pass(mainSchema, folder, holdsNoData)
		default:
			schemas, members = append(schemas, folder.Name), append(members, v.membersOf(ctx, folder.Name, held))
		}
	}
	for i, schema := range shorten(schemas, schemas) {
		v.addSchema(ctx, schema, members[i])
	}
}

func (v *survey) addSchema(ctx context.Context, schema string, members contents) {
	if pushdown.SameName(schema, mainSchema) {
		schema = mainSchema
	}
	v.addFiles(ctx, schema, members)
	for _, folder := range members.folders {
		held, err := v.list(ctx, folder.Path)
		switch standing := v.standingOf(ctx, folder.Path, held); {
		case standing == isAbsent:
		case err != nil || standing == isRecorded || len(held.folders) > 0 || v.isTable(ctx, held),
			held.hasSuffixed() && !v.isTaken(schema, folder.Name):
			v.add(schema, folder.Name, location{path: folder.Path})
		default:
			v.pass(schema, folder, holdsNoData)
		}
	}
}

func (v *survey) isTable(ctx context.Context, held contents) bool {
	return held.format != "" || held.partitioned() || held.numbered() || v.holdsData(ctx, held, len(held.folders) == 0)
}

// holdsData counts notes and manifests only if asked to.
func (v *survey) holdsData(ctx context.Context, held contents, notesToo bool) bool {
	named := func(file storage.Entry) bool {
		return formatByName(file.Name) != "" && !errors.Is(file.Err, storage.ErrDatabase) && (notesToo || !mayBeNote(file.Name))
	}
	return slices.ContainsFunc(held.files, named) ||
		slices.ContainsFunc(held.files[:min(len(held.files), sniffsPerFolder)], func(file storage.Entry) bool {
			format, err := v.formatOf(ctx, file)
			if err != nil {
				v.skip(file.Path, err.Error())
			}
			return format == formatParquet
		})
}

func (d *directory) settleNames() {
	bySchema := map[string][]*location{}
	for i := range d.tables {
		at := &d.tables[i]
		bySchema[at.name.Schema] = append(bySchema[at.name.Schema], at)
	}
	for schema, tables := range bySchema {
		var names, fallbacks []string
		for _, at := range tables {
			fallback := at.name.Table
			if schema == mainSchema && strings.Contains(at.path, "/") {
				fallback = at.path // a folder named main shares the schema with the root
			}
			names, fallbacks = append(names, at.name.Table), append(fallbacks, fallback)
		}
		for taken := range d.ambiguous { // which must not come to mean a file beside it
			if taken.Schema == schema {
				names, fallbacks = append(names, taken.Table), append(fallbacks, taken.Table)
			}
		}
		for i, name := range shorten(names, fallbacks)[:len(tables)] {
			tables[i].name.Table = name
		}
	}
}

func (d *directory) index() {
	slices.SortFunc(d.tables, func(a, b location) int {
		return cmp.Or(strings.Compare(a.name.Schema, b.name.Schema), strings.Compare(a.name.Table, b.name.Table))
	})
	d.byName = map[pushdown.TableName][]location{}
	for _, at := range d.tables {
		d.byName[lower(at.name)] = append(d.byName[lower(at.name)], at)
	}
}

// shorten drops each name's extension. Names that would then collide, ignoring
// case, take their fallback instead.
func shorten(names, fallbacks []string) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = stem(name)
	}
	for changed := true; changed; {
		changed = false
		uses := map[string]int{}
		for _, name := range short {
			uses[pushdown.FoldName(name)]++
		}
		for i, name := range short {
			if uses[pushdown.FoldName(name)] > 1 && name != fallbacks[i] {
				short[i], changed = fallbacks[i], true
			}
		}
	}
	for i, name := range short {
		short[i] = strings.ToValidUTF8(name, "\uFFFD")
	}
	return short
}

func lower(name pushdown.TableName) pushdown.TableName {
	return pushdown.TableName{Schema: pushdown.FoldName(name.Schema), Table: pushdown.FoldName(name.Table)}
}

func (d *directory) has(name pushdown.TableName) bool {
	return d.byName[lower(name)] != nil || d.ambiguous[lower(name)] != ""
}

func (d *directory) find(name pushdown.TableName) (location, error) {
	matches := d.byName[lower(name)]
	if exact := slices.IndexFunc(matches, func(at location) bool { return at.name == name }); exact >= 0 {
		return matches[exact], nil
	}
	switch folder := d.ambiguous[lower(name)]; {
	case len(matches) == 0 && folder != "":
		return location{}, pushdown.Errorf(pushdown.FailedPrecondition, "%s", tableOrSchema(folder))
	case len(matches) == 0:
		return location{}, pushdown.Errorf(pushdown.NotFound, "table %q does not exist in schema %q", name.Table, name.Schema)
	case len(matches) == 1:
		return matches[0], nil
	}
	return location{}, pushdown.Errorf(pushdown.InvalidArgument,
		"table %q could be %q or %q; spell its name exactly", name.Table, matches[0].path, matches[1].path)
}
