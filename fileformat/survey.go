package fileformat

import (
	"context"
	"errors"
	"path"
	"slices"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// survey sorts a source's paths into tables, schemas and the rest. A table has
// the whole name of its file or folder until names are settled.
type survey struct {
	*Source
	directory
	// unclaimed are paths that are no tables unless options name them.
	unclaimed []table.Location
	inside    *tableformat.Format // as in a location
}

func (s *Source) readDirectory(ctx context.Context) (*directory, error) {
	v := survey{Source: s, directory: directory{schemas: map[string]string{}}}
	top, state, err := v.look(ctx, storage.Root)
	if err != nil {
		return nil, pushdown.Errorf(pushdown.Unavailable, "source %q: %w", s.store.Name(), err)
	}
	v.inside = s.lister.Enclosing(ctx)
	if state == hive.Recorded || v.inside != nil || v.isOneTable(ctx, top) {
		v.add(mainSchema, s.store.Name(), table.Location{Path: storage.Root, Inside: v.inside})
	} else {
		v.addFiles(ctx, mainSchema, top)
		v.addTopFolders(ctx, v.setAside(s.store.Name(), top.Folders, isPartitionFolder))
	}
	v.settleNames()
	v.applyOptions()
	v.index()
	return &v.directory, ctx.Err()
}

// list also adds a folder's journal to the read set, as a commit can make or end a table.
func (v *survey) list(ctx context.Context, folder string) (listing.Contents, error) {
	held, err := v.lister.List(ctx, folder)
	if held.Journaled && v.store.Local() {
		_, _ = v.store.Stat(ctx, path.Join(folder, journal.Folder)) // reading the journal reports a failure
	}
	return held, err
}

// look lists a folder, unless a local journal says that it is a table whatever it holds.
// A commit then costs the source's names nothing for each file.
func (v *survey) look(ctx context.Context, folder string) (listing.Contents, hive.State, error) {
	if own := path.Join(folder, journal.Folder); v.store.Local() {
		if _, found, _ := v.store.Probe(ctx, own); found { // the listing reports a failure
			if _, err := v.store.Stat(ctx, own); err == nil && v.plain.IsRecorded(ctx, folder) { // in that order, for the read set
				v.journals = append(v.journals, folder)
				return listing.Contents{}, hive.Recorded, nil
			}
		}
	}
	held, err := v.list(ctx, folder)
	return held, v.stateOf(ctx, folder, held), err
}

// stateOf also notes the folder's journal, for recovery.
func (v *survey) stateOf(ctx context.Context, folder string, held listing.Contents) hive.State {
	if !held.Journaled {
		return hive.Unrecorded
	}
	v.journals = append(v.journals, folder)
	state, remnants := v.plain.StateOf(ctx, folder, held)
	for _, file := range remnants {
		v.skip(file.Path, isRemnant)
	}
	return state
}

func (v *survey) add(schema, name string, at table.Location) {
	at.Name = pushdown.TableName{Schema: schema, Table: name}
	v.tables = append(v.tables, at)
}

func (v *survey) isTaken(schema, name string) bool {
	return slices.ContainsFunc(v.tables, func(at table.Location) bool {
		return at.Name.Schema == schema && pushdown.SameName(listing.Stem(at.Name.Table), listing.Stem(name))
	})
}

func (v *survey) skip(path, reason string) {
	v.skipped = append(v.skipped, Skipped{Path: path, Reason: reason})
}

// pass skips a path that options may still make a table of.
func (v *survey) pass(schema string, entry storage.Entry, reason string) {
	v.skip(entry.Path, reason)
	name := pushdown.TableName{Schema: schema, Table: listing.Stem(entry.Name)}
	v.unclaimed = append(v.unclaimed, table.Location{Name: name, Path: entry.Path, IsFile: !entry.Folder})
}

func (v *survey) addFiles(ctx context.Context, schema string, held listing.Contents) {
	for _, file := range held.Hidden {
		v.skip(file.Path, listing.ReasonHidden)
	}
	for _, file := range held.Files {
		switch format, err := v.lister.FormatOf(ctx, file); {
		case errors.Is(err, storage.ErrDatabase):
			v.skip(file.Path, listing.ReasonDatabase)
		case err != nil:
			v.skip(file.Path, err.Error())
		case format == nil && listing.IsLeftover(file):
			v.pass(schema, file, listing.ReasonLeftover)
		case format == nil:
			v.pass(schema, file, notData)
		default:
			v.add(schema, file.Name, table.Location{Path: file.Path, IsFile: true})
		}
	}
}

func (v *survey) addTopFolders(ctx context.Context, folders []storage.Entry) {
	var schemas []string
	var members []listing.Contents
	for _, folder := range folders {
		switch held, state, err := v.look(ctx, folder.Path); {
		case state == hive.Absent:
		case err != nil || state == hive.Recorded || v.isTableNotSchema(ctx, folder.Name, held.WithoutBackupFolders()),
			held.HasSuffixed() && !v.isTaken(mainSchema, folder.Name):
			v.add(mainSchema, folder.Name, table.Location{Path: folder.Path})
		case len(held.Folders) == 0 && !held.IsSchema:
			v.pass(mainSchema, folder, holdsNoData)
		default:
			schemas, members = append(schemas, folder.Name), append(members, v.membersOf(ctx, folder.Name, held))
		}
	}
	for i, schema := range shorten(schemas, schemas) {
		if v.addSchema(ctx, schema, members[i]); members[i].IsSchema {
			v.schemas[schema] = schemas[i]
		}
	}
}

func (v *survey) addSchema(ctx context.Context, schema string, members listing.Contents) {
	if pushdown.SameName(schema, mainSchema) {
		schema = mainSchema
	}
	v.addFiles(ctx, schema, members)
	for _, folder := range members.Folders {
		switch held, state, err := v.look(ctx, folder.Path); {
		case state == hive.Absent:
		case err != nil || state == hive.Recorded || len(held.Folders) > 0 || v.isTable(ctx, held),
			held.HasSuffixed() && !v.isTaken(schema, folder.Name):
			v.add(schema, folder.Name, table.Location{Path: folder.Path})
		default:
			v.pass(schema, folder, holdsNoData)
		}
	}
}

func (v *survey) isTable(ctx context.Context, held listing.Contents) bool {
	return held.Log != nil || held.Partitioned() || held.Numbered() || v.holdsData(ctx, held, len(held.Folders) == 0)
}

// holdsData counts notes and manifests only if asked to.
func (v *survey) holdsData(ctx context.Context, held listing.Contents, notesToo bool) bool {
	named := func(file storage.Entry) bool {
		return listing.FormatByName(file.Name) != nil && !errors.Is(file.Err, storage.ErrDatabase) && (notesToo || !listing.MayBeNote(file.Name))
	}
	return slices.ContainsFunc(held.Files, named) ||
		slices.ContainsFunc(held.Files[:min(len(held.Files), listing.SniffsPerFolder)], func(file storage.Entry) bool {
			format, err := v.lister.FormatOf(ctx, file)
			if err != nil {
				v.skip(file.Path, err.Error())
			}
			return listing.HasMagic(format)
		})
}
