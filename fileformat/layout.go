package fileformat

import (
	"context"
	"fmt"
	"slices"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Grants go by schema and table, so a file must stay in its table whatever is
// saved beside it. In a top folder F, data files and key=value or all-digit folders
// can only ever be the table main.F, and a plain-named folder only a table of the
// schema F. If F has both, nothing says which is the stray: the schema's tables
// are served, and main.F is an error rather than a part of its rows.

func tableOrSchema(folder string) string {
	return fmt.Sprintf("the folder %q holds both a table's own files and other tables; "+
		"move one or the other, or read all of it as one table by giving that table the option path", folder)
}

func isPartitionFolder(folder storage.Entry) bool { return partitioning.IsPartition(folder.Name) }

// isPlainFolder is false for a name that makes a folder a part of the table above it.
func isPlainFolder(name string) bool {
	return !partitioning.IsPartition(name) && !partitioning.IsNumbered(name)
}

func isTablePart(folder storage.Entry) bool { return !isPlainFolder(folder.Name) }

// isOneTable reports whether a source's top folder is a table, not a catalog.
func (v *survey) isOneTable(ctx context.Context, top contents) bool {
	if top.format != "" {
		return true
	}
	return (top.numbered() || top.partitioned() && !v.holdsTables(ctx, top)) && !v.holdsData(ctx, top, false)
}

// isTableNotSchema decides for a top folder. Options on its name say that it is a table.
func (v *survey) isTableNotSchema(ctx context.Context, name string, held contents) bool {
	if held.format != "" {
		return true
	}
	if !slices.ContainsFunc(held.folders, isTablePart) && !v.holdsData(ctx, held, len(held.folders) == 0) {
		return false
	}
	named := []location{{name: pushdown.TableName{Schema: mainSchema, Table: stem(name)}}}
	for key, options := range v.configured {
		if tableFor(named, key) != nil && (len(options.paths) == 0 || v.namesFolder(options, name)) {
			return true
		}
	}
	return !v.holdsTables(ctx, held)
}

func (v *survey) namesFolder(options *tableOptions, folder string) bool {
	return slices.ContainsFunc(options.paths, func(given string) bool {
		name, _ := v.roots.relative(given) // checked when the source was opened
		return name == folder
	})
}

// holdsTables reports whether any plain-named sub-folder has data. What would be
// passed over beside Parquet counts beside text, where it would be read.
func (v *survey) holdsTables(ctx context.Context, held contents) bool {
	besideText := slices.ContainsFunc(held.files, func(file storage.Entry) bool {
		format := formatByName(file.Name)
		return format != "" && format != formatParquet && !mayBeNote(file.Name)
	})
	return v.anyDataBelow(ctx, slices.DeleteFunc(slices.Clone(held.folders), isTablePart), besideText, 0)
}

// anyDataBelow stops at the first find. A folder that it cannot see into counts as one.
func (v *survey) anyDataBelow(ctx context.Context, folders []storage.Entry, anyText bool, depth int) bool {
	isText := func(file storage.Entry) bool { return anyText && isBare(file.Name) }
	return slices.ContainsFunc(folders, func(folder storage.Entry) bool {
		held, err := v.list(ctx, folder.Path)
		return err != nil || depth > maxDepth || held.format != "" || held.journaled || v.holdsData(ctx, held, anyText) ||
			slices.ContainsFunc(held.files, isText) || v.anyDataBelow(ctx, held.folders, anyText, depth+1)
	})
}

// membersOf leaves out of a schema's folder what could only belong to a table of its name.
func (v *survey) membersOf(ctx context.Context, folder string, held contents) contents {
	if pushdown.SameName(stem(folder), mainSchema) { // which shares the top folder's rules
		return held
	}
	held.folders = v.setAside(folder, held.folders, isTablePart)
	held.files = v.setAside(folder, held.files, func(file storage.Entry) bool {
		return v.holdsData(ctx, contents{files: []storage.Entry{file}}, false)
	})
	return held
}

// setAside skips the entries that make a folder ambiguous, and returns the others.
func (v *survey) setAside(folder string, entries []storage.Entry, isOwn func(storage.Entry) bool) (others []storage.Entry) {
	for _, entry := range entries {
		if !isOwn(entry) {
			others = append(others, entry)
			continue
		}
		if v.ambiguous == nil {
			v.ambiguous = map[pushdown.TableName]string{}
		}
		v.ambiguous[lower(pushdown.TableName{Schema: mainSchema, Table: stem(folder)})] = folder
		v.pass(stem(folder), entry, tableOrSchema(folder))
	}
	return others
}
