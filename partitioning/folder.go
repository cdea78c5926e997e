package partitioning

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"flightgate/pushdown"
)

// maxNameBytes is the longest name that common file systems take.
const maxNameBytes = 255

// Folder returns the folders that hold a partition, such as k=v/k2=v2. An empty
// marker stands for __HIVE_DEFAULT_PARTITION__. A value that some reader would
// take for another is refused.
func Folder(columns []string, values []pushdown.Value, marker string) (string, error) {
	folders := make([]string, len(columns))
	for i, column := range columns {
		spelled, err := spell(column, values[i], cmp.Or(marker, nullMarker))
		if err != nil {
			return "", err
		}
		folders[i] = escapeName(column) + "=" + escape(spelled)
		if name, _, _ := strings.Cut(folders[i], "="); name == "" || unescape(name) != column {
			return "", pushdown.Errorf(pushdown.InvalidArgument, "the name %q cannot be read back from a folder's; rename the partition column", column)
		}
		if len(folders[i]) > maxNameBytes {
			return "", pushdown.Errorf(pushdown.InvalidArgument,
				"the value %.40q… of the partition column %q needs a folder name of %d bytes, over the limit of %d; shorten it, or partition by another column",
				spelled, column, len(folders[i]), maxNameBytes)
		}
	}
	return strings.Join(folders, "/"), nil
}

func spell(column string, value pushdown.Value, marker string) (string, error) {
	if !Parses(value.Type) {
		return "", pushdown.Errorf(pushdown.InvalidArgument,
			"the column %q cannot partition a table, as a folder's name cannot hold its type; cast it to VARCHAR", column)
	}
	if value.Null {
		return marker, nil
	}
	spelled := value.Text()
	if value.Type.Kind == pushdown.TimestampTZ {
		spelled = value.Time().Format("2006-01-02 15:04:05.999999Z")
	} else if value.Type.Kind.IsFloat() && math.IsInf(value.Float(), 0) {
		spelled = strings.TrimPrefix(spelled, "+") + "inity" // Spark knows only the whole word
	}
	if spelled == "" || spelled == marker || spelled == nullMarker {
		return "", pushdown.Errorf(pushdown.InvalidArgument,
			"the partition column %q has the value %q, which other readers take for NULL in a folder's name; replace it, as with nullif(%s, '%s')",
			column, spelled, pushdown.QuoteName(column), spelled)
	}
	read, ok := Parse(spelled, value.Type)
	if !ok || read.Compare(value) != 0 || !utf8.ValidString(spelled) || strings.ContainsRune(spelled, 0) {
		return "", pushdown.Errorf(pushdown.InvalidArgument,
			"the partition column %q has the value %q, which cannot be read back from a folder's name; replace it, or partition by another column",
			column, value.Text())
	}
	if strings.EqualFold(spelled, "null") {
		// DuckDB takes the word for NULL, unless a letter of it is escaped.
		return protected + spelled, nil
	}
	return spelled, nil
}

// Spells reports whether a file's path gives back a value of any type that the file
// stores in a partition column. k=007 does so for 7, but k=7 not for '007'.
func (l Layout) Spells(file string, column int, stored pushdown.Value) bool {
	found, err := l.parse(file)
	if err != nil || column >= len(found.values) || found.values[column] == nil {
		return false
	}
	spelled := *found.values[column]
	if stored.Type.Kind == pushdown.Blob { // older writers leave text unmarked
		stored.Type = text
	}
	if stored.Type.Kind == pushdown.TimestampNS && stored.Int()%1000 == 0 {
		stored = pushdown.IntValue(pushdown.Type{Kind: pushdown.Timestamp}, stored.Int()/1000)
	}
	if !Parses(stored.Type) {
		return stored.Type.Kind != pushdown.Interval && stored.Text() == spelled
	}
	read, ok := Parse(spelled, stored.Type)
	return ok && !read.Null && read.Compare(stored) == 0
}

// protected, before a text, has its first byte escaped. No value holds it.
const protected = "\x00"

// escapeName also keeps a name from hiding its folder.
func escapeName(name string) string {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
		name = protected + name
	}
	return escape(name)
}

// escape follows Hive, and leaves non-ASCII text as it is: Spark reads each
// escape as a character of its own.
func escape(plain string) string {
	plain, first := strings.CutPrefix(plain, protected)
	var escaped strings.Builder
	for i, b := range []byte(plain) {
		hidesFolder := slices.Contains(hiddenEndings, plain[i:])
		if b < ' ' || b == 0x7f || strings.IndexByte("\"#%'*/:=?\\{[]^", b) >= 0 || first && i == 0 || hidesFolder {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
