package fileformat

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// sniffsPerFolder bounds the search for a Parquet file without its extension.
const sniffsPerFolder = 100

// location is where a table's files are.
type location struct {
	name   pushdown.TableName
	path   string
	isFile bool
	inside string // the format of a logged table that encloses the source
}

// directory is the tables of a source, sorted by name.
type directory struct {
	tables  []location
	skipped []Skipped
	byName  map[pushdown.TableName][]location // in lower case
}

// survey sorts a source's paths into tables, schemas and the rest. A table has
// the whole name of its file or folder until names are settled.
type survey struct {
	*Source
	directory
}

func (s *Source) readDirectory(ctx context.Context) (*directory, error) {
	top, err := s.list(ctx, storage.Root)
	if err != nil {
		return nil, pushdown.Errorf(pushdown.Unavailable, "source %q: %w", s.store.Name(), err)
	}
	v := survey{Source: s}
	inside := s.enclosingFormat(ctx)
	if inside != "" || top.format != "" || top.partitioned() || top.numbered() && !v.holdsParquet(ctx, top) {
		v.add(mainSchema, s.store.Name(), location{path: storage.Root, inside: inside})
	} else {
		v.addFiles(ctx, top.files)
		v.addTopFolders(ctx, top.folders)
	}
	v.settleNames()
	return &v.directory, ctx.Err()
}

func (v *survey) add(schema, name string, at location) {
	at.name = pushdown.TableName{Schema: schema, Table: name}
	v.directory.tables = append(v.directory.tables, at)
}

func (v *survey) skip(path, reason string) { v.skipped = append(v.skipped, Skipped{path, reason}) }

func (v *survey) addFiles(ctx context.Context, files []storage.Entry) {
	for _, file := range files {
		switch ok, err := v.isParquet(ctx, file); {
		case err != nil:
			v.skip(file.Path, err.Error())
		case ok:
			v.add(mainSchema, file.Name, location{path: file.Path, isFile: true})
		default:
			v.skip(file.Path, notParquet)
		}
	}
}

func (v *survey) addTopFolders(ctx context.Context, folders []storage.Entry) {
	var schemas []string
	var members [][]storage.Entry
	for _, folder := range folders {
		held, err := v.list(ctx, folder.Path)
		if err != nil || v.isTable(ctx, held) {
			v.add(mainSchema, folder.Name, location{path: folder.Path})
			continue
		}
		if len(held.folders) == 0 {
			v.skip(folder.Path, "holds no Parquet files")
			continue
		}
		for _, file := range held.files {
			v.skip(file.Path, notParquet)
		}
		schemas, members = append(schemas, folder.Name), append(members, held.folders)
	}
	for i, schema := range shorten(schemas, schemas) {
		v.addSchema(ctx, schema, members[i])
	}
}

func (v *survey) addSchema(ctx context.Context, schema string, folders []storage.Entry) {
	if pushdown.SameName(schema, mainSchema) {
		schema = mainSchema
	}
	for _, folder := range folders {
		if held, err := v.list(ctx, folder.Path); err != nil || len(held.folders) > 0 || v.isTable(ctx, held) {
			v.add(schema, folder.Name, location{path: folder.Path})
		} else {
			v.skip(folder.Path, "holds no Parquet files")
		}
	}
}

func (v *survey) isTable(ctx context.Context, held contents) bool {
	return held.format != "" || held.partitioned() || held.numbered() || v.holdsParquet(ctx, held)
}

func (v *survey) holdsParquet(ctx context.Context, held contents) bool {
	return slices.ContainsFunc(held.files, namedParquet) ||
		slices.ContainsFunc(held.files[:min(len(held.files), sniffsPerFolder)], func(file storage.Entry) bool {
			ok, err := v.isParquet(ctx, file)
			if err != nil {
				v.skip(file.Path, err.Error())
			}
			return ok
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
		for i, name := range shorten(names, fallbacks) {
			tables[i].name.Table = name
		}
	}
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
		short[i] = cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name)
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

func (d *directory) has(name pushdown.TableName) bool { return d.byName[lower(name)] != nil }

func (d *directory) find(name pushdown.TableName) (location, error) {
	matches := d.byName[lower(name)]
	if exact := slices.IndexFunc(matches, func(at location) bool { return at.name == name }); exact >= 0 {
		return matches[exact], nil
	}
	switch len(matches) {
	case 0:
		return location{}, pushdown.Errorf(pushdown.NotFound, "table %q does not exist in schema %q", name.Table, name.Schema)
	case 1:
		return matches[0], nil
	}
	return location{}, pushdown.Errorf(pushdown.InvalidArgument,
		"table %q could be %q or %q; spell its name exactly", name.Table, matches[0].path, matches[1].path)
}
