package fileformat

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"flightgate/fileformat/formats"
	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Why a path is skipped.
var (
	notData     = "not a " + formats.Titles() + " file; a table with the option format can read it"
	holdsNoData = "holds no " + formats.Titles() + " files"
)

const isRemnant = "in the folder of a dropped table; to read it, move it"

// directory is the tables of a source, sorted by name.
type directory struct {
	tables  []table.Location
	skipped []Skipped
	byName  map[pushdown.TableName][]table.Location // in lower case
	// schemas has the folders of those that are marked as such, by their names.
	schemas map[string]string
	// journals are the folders that have one, whether or not they are tables.
	journals []string
	// ambiguous holds, by lower-case name, the folders that could be a table or a
	// schema. Their sub-folders are tables, and the name itself is an error.
	ambiguous map[pushdown.TableName]string
	placed    atomic.Pointer[[]pushdown.TableLocation] // once a policy has asked
	// byPart has the paths that were looked at, for [Source.namesFor].
	byPart    map[string][]string
	indexOnce sync.Once
}

func (d *directory) settleNames() {
	bySchema := map[string][]*table.Location{}
	for i := range d.tables {
		at := &d.tables[i]
		bySchema[at.Name.Schema] = append(bySchema[at.Name.Schema], at)
	}
	for schema, tables := range bySchema {
		var names, fallbacks []string
		for _, at := range tables {
			fallback := at.Name.Table
			if schema == mainSchema && strings.Contains(at.Path, "/") {
				fallback = at.Path // a folder named main shares the schema with the root
			}
			names, fallbacks = append(names, at.Name.Table), append(fallbacks, fallback)
		}
		for taken := range d.ambiguous { // which must not come to mean a file beside it
			if taken.Schema == schema {
				names, fallbacks = append(names, taken.Table), append(fallbacks, taken.Table)
			}
		}
		for i, name := range shorten(names, fallbacks)[:len(tables)] {
			tables[i].Name.Table = name
		}
	}
}

func (d *directory) index() {
	slices.SortFunc(d.tables, func(a, b table.Location) int {
		return cmp.Or(strings.Compare(a.Name.Schema, b.Name.Schema), strings.Compare(a.Name.Table, b.Name.Table))
	})
	d.byName = map[pushdown.TableName][]table.Location{}
	for _, at := range d.tables {
		d.byName[lower(at.Name)] = append(d.byName[lower(at.Name)], at)
	}
}

// shorten drops each name's extension. Names that would then collide, ignoring
// case, take their fallback instead.
func shorten(names, fallbacks []string) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = listing.Stem(name)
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

func (d *directory) names() []pushdown.TableName {
	names := make([]pushdown.TableName, len(d.tables))
	for i, at := range d.tables {
		names[i] = at.Name
	}
	return names
}

// asFound takes the place of a transaction's view of the names, where there is none.
func asFound(found *directory) *directory { return found }

func (d *directory) has(name pushdown.TableName) bool {
	return d.byName[lower(name)] != nil || d.ambiguous[lower(name)] != ""
}

func (d *directory) find(name pushdown.TableName) (table.Location, error) {
	matches := d.byName[lower(name)]
	if exact := slices.IndexFunc(matches, func(at table.Location) bool { return at.Name == name }); exact >= 0 {
		return matches[exact], nil
	}
	switch folder := d.ambiguous[lower(name)]; {
	case len(matches) == 0 && folder != "":
		return table.Location{}, pushdown.Errorf(pushdown.FailedPrecondition, "%s", tableOrSchema(folder))
	case len(matches) == 0:
		return table.Location{}, pushdown.Errorf(pushdown.NotFound, "table %q does not exist in schema %q", name.Table, name.Schema)
	case len(matches) == 1:
		return matches[0], nil
	}
	return table.Location{}, pushdown.Errorf(pushdown.InvalidArgument,
		"table %q could be %q or %q; spell its name exactly", name.Table, matches[0].Path, matches[1].Path)
}

func (d *directory) hasSchema(spelt string) bool {
	return d.schemas[spelt] != "" || slices.ContainsFunc(d.tables, func(at table.Location) bool { return at.Name.Schema == spelt })
}

// A local listing is checked whenever it is used, so a lookup checks only the folders that
// can change its answer.
//
// namesFor returns the source's names, as they are now for one name. Unless inside
// is set it leaves the table's own folder to the table, whose files come and go.
func (s *Source) namesFor(ctx context.Context, name pushdown.TableName, inside bool) (*directory, error) {
	return s.names.Within(ctx, func(d *directory, reads *storage.ReadSet) ([]string, bool) {
		at, err := d.find(name)
		if err != nil || inside && at.Path == storage.Root {
			return nil, false
		}
		d.indexOnce.Do(func() { d.byPart = indexByPart(reads.Paths()) })
		paths := []string{storage.Root, journal.Folder}
		for _, each := range d.byPart[partKey(name.Schema)] {
			if !strings.Contains(each, "/") {
				paths = append(paths, each)
			}
		}
		for _, each := range d.byPart[partKey(name.Table)] {
			if inside || !strings.HasPrefix(each+"/", at.Path+"/") {
				paths = append(paths, each)
			}
		}
		return paths, true
	})
}

// partKey is the same for a name and for every file or folder that could have it.
func partKey(name string) string {
	first, _, _ := strings.Cut(name, ".")
	return pushdown.FoldName(first)
}

// indexByPart files each path under the parts that could name a schema or a table.
func indexByPart(paths []string) map[string][]string {
	index := map[string][]string{}
	for _, each := range paths {
		parts := strings.Split(each, "/")
		for _, part := range parts[:min(len(parts), hive.TableDepth)] {
			index[partKey(part)] = append(index[partKey(part)], each)
		}
	}
	return index
}
