package parquet

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/encode"
	"flightgate/fileformat/parquet/internal/meta"
)

var _ format.Encoder = driver{}

// Obstacle refuses the options under which new files would be read with other
// values than they were given.
func (driver) Obstacle(options format.Options) string {
	if options[int96Timezone] != "" || meta.Rebases(options[datetimeRebase]) {
		return "read with the option datetime_rebase or int96_timezone"
	}
	return ""
}

func (driver) Stored(field arrow.Field) arrow.Field { return encode.Stored(field) }

func (driver) NewEncoding(target format.Target) (format.Encoding, error) {
	e, err := encode.New(target.Fields, formsOf(target), target.Compression)
	if err != nil {
		return nil, err
	}
	return encoding{e}, nil
}

// formsOf returns how other tools' files store what the gateway would store
// otherwise.
func formsOf(target format.Target) map[meta.LeafPath]meta.Form {
	forms := map[meta.LeafPath]meta.Form{}
	for _, field := range target.Merged {
		noteUntyped(forms, []string{field.Name}, field.Type)
	}
	rebased := meta.Rebases(target.Options[int96Rebase]) // as INT96 in new files would be, too
	for _, other := range target.Like {
		for leaf, form := range other.(*footer).Forms() {
			if forms[leaf] == meta.Usual && (form != meta.Int96 || !rebased) || form.IsFinerThan(forms[leaf]) {
				forms[leaf] = form
			}
		}
	}
	return forms
}

// noteUntyped finds the leaves at or below a path that no file has given a type.
func noteUntyped(forms map[meta.LeafPath]meta.Form, path []string, merged arrow.DataType) {
	path = slices.Clip(path)
	switch nested := merged.(type) {
	case *arrow.NullType:
		forms[meta.LeafAt(path)] = meta.Untyped
	case *arrow.StructType:
		for _, member := range nested.Fields() {
			noteUntyped(forms, append(path, member.Name), member.Type)
		}
	case *arrow.MapType:
		noteUntyped(forms, append(path, "key_value", "value"), nested.ItemType())
	case *arrow.ListType:
		noteUntyped(forms, append(path, "list", "element"), nested.Elem())
	}
}

// encoding adds the checks of a rewrite.
type encoding struct{ *encode.Encoding }

func (e encoding) CheckKept(old format.Footer) error {
	for leaf, form := range old.(*footer).Forms() {
		if form.IsInstant() && e.DropsZone(leaf) {
			return &format.Loss{Column: leaf.Column(), What: "instants, which the table shows without a zone"}
		}
	}
	return nil
}

func (encoding) CheckWhole(file io.ReaderAt, size int64) error {
	expectFooter(file, size)
	return meta.CheckLossless(file, size)
}

var _ format.Splicer = encoding{}

func (e encoding) Only(columns []int) format.Encoding { return encoding{e.Encoding.Only(columns)} }

func (e encoding) ReadOriginal(file io.ReaderAt, size int64) (format.Original, error) {
	expectFooter(file, size)
	return e.Encoding.ReadOriginal(file, size)
}
