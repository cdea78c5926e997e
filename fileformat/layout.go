package fileformat

import (
	"context"
	"fmt"
	"slices"

	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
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

func isTablePart(folder storage.Entry) bool { return !partitioning.IsPlain(folder.Name) }

// isOneTable reports whether a source's top folder is a table, not a catalog.
func (v *survey) isOneTable(ctx context.Context, top listing.Contents) bool {
	if top.Log != nil {
		return true
	}
	return (top.Numbered() || top.Partitioned() && !v.holdsTables(ctx, top)) && !v.holdsData(ctx, top, false)
}

// isTableNotSchema decides for a top folder. Options on its name say that it is a table.
func (v *survey) isTableNotSchema(ctx context.Context, name string, held listing.Contents) bool {
	if held.Log != nil {
		return true
	}
	if !slices.ContainsFunc(held.Folders, isTablePart) && !v.holdsData(ctx, held, len(held.Folders) == 0) {
		return false
	}
	named := []table.Location{{Name: pushdown.TableName{Schema: mainSchema, Table: listing.Stem(name)}}}
	for key, options := range v.configured {
		if tableFor(named, key) != nil && (len(options.Paths) == 0 || v.namesFolder(options, name)) {
			return true
		}
	}
	return !v.holdsTables(ctx, held)
}

func (v *survey) namesFolder(options *tableformat.Options, folder string) bool {
	return slices.ContainsFunc(options.Paths, func(given string) bool {
		name, _ := v.store.Relative(given) // checked when the source was opened
		return name == folder
	})
}

// holdsTables reports whether any plain-named sub-folder has data. What would be
// passed over beside Parquet counts beside text, where it would be read.
func (v *survey) holdsTables(ctx context.Context, held listing.Contents) bool {
	besideText := slices.ContainsFunc(held.Files, func(file storage.Entry) bool {
		format := listing.FormatByName(file.Name)
		return format != nil && !listing.HasMagic(format) && !listing.MayBeNote(file.Name)
	})
	return v.anyDataBelow(ctx, slices.DeleteFunc(slices.Clone(held.Folders), isTablePart), besideText, 0)
}

// anyDataBelow stops at the first find. A folder that it cannot see into counts as one.
func (v *survey) anyDataBelow(ctx context.Context, folders []storage.Entry, anyText bool, depth int) bool {
	isText := func(file storage.Entry) bool { return anyText && listing.IsBare(file.Name) }
	return slices.ContainsFunc(folders, func(folder storage.Entry) bool {
		held, err := v.list(ctx, folder.Path)
		return err != nil || depth > listing.MaxDepth || held.Log != nil || held.Journaled || v.holdsData(ctx, held, anyText) ||
			slices.ContainsFunc(held.Files, isText) || v.anyDataBelow(ctx, held.Folders, anyText, depth+1)
	})
}

// membersOf leaves out of a schema's folder what could only belong to a table of its name.
func (v *survey) membersOf(ctx context.Context, folder string, held listing.Contents) listing.Contents {
	if pushdown.SameName(listing.Stem(folder), mainSchema) { // which shares the top folder's rules
		return held
	}
	held.Folders = v.setAside(folder, held.Folders, isTablePart)
	held.Files = v.setAside(folder, held.Files, func(file storage.Entry) bool {
		return v.holdsData(ctx, listing.Contents{Files: []storage.Entry{file}}, false)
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
		v.ambiguous[lower(pushdown.TableName{Schema: mainSchema, Table: listing.Stem(folder)})] = folder
		v.pass(listing.Stem(folder), entry, tableOrSchema(folder))
	}
	return others
}
