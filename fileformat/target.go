package fileformat

import (
	"cmp"
	"context"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const maxNameBytes = 255

// locate finds the folder of a table that is about to change. Only if it may be
// new, a table that does not exist is no error.
func (s *Source) locate(ctx context.Context, name pushdown.TableName, mayBeNew bool) (at location, exists bool, err error) {
	if !s.options.Writable {
		return at, false, pushdown.Errorf(pushdown.PermissionDenied, "its source is read-only; serve it with --writable")
	}
	name.Schema = cmp.Or(name.Schema, mainSchema)
	found, err := s.namesFor(ctx, name, false) // so that one write does not make the next list the source
	if err == nil && (mayBeNew || !found.has(name)) {
		s.names.expire()
		found, err = s.names.get(ctx)
	}
	if err != nil {
		return at, false, err
	}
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
	return at, exists, cmp.Or(checkLocation(at), s.mutable.Direct(at.path))
}

func (s *Source) newLocation(found *directory, name pushdown.TableName) (at location, err error) {
	folder, known := storage.Root, pushdown.SameName(name.Schema, mainSchema)
	exact := found.hasSchema(name.Schema)
	for _, other := range found.tables {
		switch {
		case other.path == storage.Root:
			return at, pushdown.Errorf(pushdown.FailedPrecondition,
				"the source is the single table %q; serve the folder above it to create others", other.name.Table)
		case !known && other.path != "" && pushdown.SameName(other.name.Schema, name.Schema) && (!exact || other.name.Schema == name.Schema):
			folder, name.Schema, known = path.Dir(other.path), other.name.Schema, true
		}
	}
	if !known {
		if found.has(pushdown.TableName{Schema: mainSchema, Table: name.Schema}) {
			return at, pushdown.Errorf(pushdown.FailedPrecondition, "%q is a table, so it cannot be a schema too", name.Schema)
		}
		folder, err = name.Schema, checkName(name.Schema)
	}
	at = location{name: name, path: path.Join(folder, name.Table)}
	for key, options := range s.configured {
		if tableFor([]location{at}, key) != nil {
			at.options = options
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

func notWritten(what string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"it is %s, and only plain folders of Parquet files are written; copy it with CREATE TABLE … AS SELECT", what)
}

func checkLocation(at location) error {
	switch o := cmp.Or(at.options, &tableOptions{}); {
	case at.inside != "":
		return notWritten("inside " + at.inside)
	case at.isFile:
		return notWritten("a single file")
	case at.path == "" || o.defines():
		return notWritten("defined by the option path, paths or partitions")
	case o.buckets > 0:
		return notWritten("bucketed")
	case o.basePath != "" || o.wholePath || o.noPartitions:
		return notWritten("laid out by the option base_path, hive_partitioning or recursive_file_lookup")
	case o.format != "" && o.format != formatParquet:
		return notWritten("a " + o.format + " table")
	case o.int96Timezone != nil || o.datetimeRebase == "legacy" || o.datetimeRebase == "exception":
		return notWritten("read with the option datetime_rebase or int96_timezone")
	}
	return nil
}

func checkListing(listed listing) error {
	switch {
	case listed.delta != nil:
		return notWritten(deltaTable)
	case listed.format != formatParquet:
		return notWritten("a " + listed.format + " table")
	}
	for _, file := range listed.files {
		if _, bucketed := partitioning.BucketOfFile(file.Name); bucketed && strings.Contains(file.Name, ".c000.") {
			return notWritten("bucketed, as " + file.Name + " shows")
		}
	}
	return nil
}
