package fileformat

import (
	"cmp"
	"context"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/internal/write"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const maxNameBytes = 255

var errReadOnly = pushdown.Errorf(pushdown.PermissionDenied, "its source is read-only; serve it with --writable")

// locate finds the folder of a table that is about to change. Only if it may be
// new, a table that does not exist is no error.
func (s *Source) locate(ctx context.Context, name pushdown.TableName, mayBeNew bool, view func(*directory) *directory) (at table.Location, exists bool, err error) {
	if !s.options.Writable {
		return at, false, errReadOnly
	}
	name.Schema = cmp.Or(name.Schema, mainSchema)
	found, err := s.namesFor(ctx, name, false) // so that one write does not make the next list the source
	if err == nil && (mayBeNew || !view(found).has(name)) {
		s.names.Expire()
		found, err = s.names.Get(ctx)
	}
	if err != nil {
		return at, false, err
	}
	found = view(found)
	if exists = found.has(name); exists || !mayBeNew {
		if at, err = found.find(name); err == nil {
			err = checkSchemaSpelling(found, name, at)
		}
	} else if at, err = s.newLocation(found, name); err == nil {
		err = checkApart(found, at)
	}
	if err != nil {
		return at, false, err
	}
	return at, exists, cmp.Or(checkLocation(at), s.plain.Journals.Direct(at.Path))
}

func (s *Source) newLocation(found *directory, name pushdown.TableName) (at table.Location, err error) {
	for _, other := range found.tables {
		if other.Path == storage.Root {
			return at, pushdown.Errorf(pushdown.FailedPrecondition,
				"the source is the single table %q; serve the folder above it to create others", other.Name.Table)
		}
	}
	folder, spelt := found.schemaFolder(name.Schema)
	if folder != "" && (spelt == name.Schema || !found.hasSchema(name.Schema)) {
		name.Schema = spelt
	} else {
		if found.has(pushdown.TableName{Schema: mainSchema, Table: name.Schema}) {
			return at, pushdown.Errorf(pushdown.FailedPrecondition, "%q is a table, so it cannot be a schema too", name.Schema)
		}
		folder, err = name.Schema, checkName(name.Schema)
	}
	at = table.Location{Name: name, Path: path.Join(folder, name.Table)}
	for key, options := range s.configured {
		if tableFor([]table.Location{at}, key) != nil {
			at.Options = options
		}
	}
	return at, cmp.Or(err, checkName(name.Table))
}

// checkName refuses a name that would not be read back from its folder.
func checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsAny(name, `./\=`) ||
		strings.ContainsFunc(name, unicode.IsControl) || partitioning.Hidden(name) || partitioning.IsNumbered(name) {
		return invalidOption(`%.64q cannot name a folder: use up to %d bytes, not all digits, `+
			`with no leading underscore and none of . / \ =`, name, maxNameBytes)
	}
	return nil
}

func checkLocation(at table.Location) error {
	o := cmp.Or(at.Options, &tableformat.Options{})
	encoder, encodes := cmp.Or(o.FileFormat, formats.Default).Driver.(format.Encoder)
	switch {
	case at.Inside != nil:
		return write.Refuse("inside " + at.Inside.Title)
	case at.IsFile:
		return write.Refuse("a single file")
	case at.Path == "" || o.Defines():
		return write.Refuse("defined by the option path, paths or partitions")
	case o.Buckets > 0:
		return write.Refuse("bucketed")
	case o.BasePath != "" || o.WholePath || o.NoPartitions:
		return write.Refuse("laid out by the option base_path, hive_partitioning or recursive_file_lookup")
	case o.TableFormat != nil, !encodes:
		return write.Refuse("a " + formatName(o) + " table")
	case encoder.Obstacle(o.FileOptions) != "":
		return write.Refuse(encoder.Obstacle(o.FileOptions))
	}
	return nil
}

// below returns the part of a path that lies within a folder.
func below(folder, name string) (rest string, ok bool) {
	if folder == storage.Root {
		return name, name != storage.Root
	}
	return strings.CutPrefix(name, folder+"/")
}

// checkApart refuses a new table whose folder would hold another, or lie in one.
func checkApart(found *directory, at table.Location) error {
	if folder, _ := (&directory{schemas: found.schemas}).schemaFolder(at.Path); folder != "" && folder != storage.Root {
		return pushdown.Errorf(pushdown.AlreadyExists, "the folder %q is a schema; choose another name", folder)
	}
	for _, other := range found.tables {
		if other.Path == "" {
			continue
		}
		if _, holds := below(at.Path, other.Path); holds {
			return pushdown.Errorf(pushdown.AlreadyExists, "its folder already holds the table at %q; choose another name", other.Path)
		}
		if _, within := below(other.Path, at.Path); within || other.Path == at.Path {
			return pushdown.Errorf(pushdown.AlreadyExists, "the folder %q belongs to the table %q; choose another name", other.Path, other.Name.Table)
		}
	}
	return nil
}

// checkSchemaSpelling keeps fin.t from meaning Fin.t where fin is a schema too.
func checkSchemaSpelling(found *directory, asked pushdown.TableName, at table.Location) error {
	if at.Name.Schema != asked.Schema && found.hasSchema(asked.Schema) {
		return invalidOption("it is in the schema %q, and %q is another; spell the schema exactly, or choose another name", at.Name.Schema, asked.Schema)
	}
	return nil
}

// checkNeighbours refuses to delete the files of a table that options define
// inside this one's folder. One whose paths are the folder itself, its partitions or
// a glob over them only shows this table's own rows, as a view would.
func (s *Source) checkNeighbours(ctx context.Context, at table.Location, own *tableformat.Manifest, removed []storage.Entry) error {
	if len(s.configured) == 0 {
		return nil
	}
	found, err := s.names.Get(ctx)
	if err != nil {
		return err
	}
	for _, other := range found.tables {
		inside, isView := s.reachInto(at.Path, other.Options)
		if !inside {
			continue
		}
		theirs, err := s.set.List(ctx, other, nil)
		if pushdown.CodeOf(err) == pushdown.NotFound {
			continue
		} else if err != nil {
			return table.Fault(other.Name.Table, err)
		}
		for _, file := range removed {
			_, isOwn := own.Find(file.Path)
			if _, isTheirs := theirs.Manifest().Find(file.Path); isTheirs && (!isView || !isOwn) {
				return pushdown.Errorf(pushdown.FailedPrecondition,
					"its file %q also belongs to the table %q; move that table's files, or take it out of the configuration", file.Path, other.Name.Table)
			}
		}
	}
	return nil
}

// reachInto reports whether any of a table's paths starts inside a folder, and
// whether each that does starts with a wildcard or a partition.
func (s *Source) reachInto(folder string, options *tableformat.Options) (inside, isView bool) {
	if options == nil {
		return false, false
	}
	isView = true
	for _, given := range options.Locations() {
		name, _ := s.store.Relative(given) // the configuration was checked
		if rest, ok := below(folder, name); ok {
			first, _, _ := strings.Cut(rest, "/")
			inside, isView = true, isView && (strings.HasPrefix(first, "*") || partitioning.IsPartition(first))
		}
	}
	return inside, isView
}
