package formats

import (
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet"
	"flightgate/fileformat/text"
)

// All has every format, in the order that messages list them.
var All = []*format.Format{
	parquet.Format,
	text.CSV, text.TSV, text.JSON, text.Lines,
}

// Default is the format of new tables, and of a table whose files do not tell.
var Default = parquet.Format

func find(matches func(*format.Format) bool) *format.Format {
	if at := slices.IndexFunc(All, matches); at >= 0 {
		return All[at]
	}
	return nil
}

// Named returns the format that a value of the option format stands for, or nil.
func Named(name string) *format.Format {
	name = strings.ToLower(name)
	return find(func(f *format.Format) bool { return f.Name == name || slices.Contains(f.Aliases, name) })
}

// OfFile returns the format that a file's extension stands for, or nil.
func OfFile(name string) *format.Format {
	compressed := format.IsCompressed(name)
	if compressed {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	extension := strings.ToLower(path.Ext(name))
	return find(func(f *format.Format) bool {
		return slices.Contains(f.Extensions, extension) && (f.Compressible || !compressed)
	})
}

// MagicBytes is how much of a file's start [OfContent] needs.
const MagicBytes = 4

// OfContent returns the format whose magic a file starts with, or nil.
func OfContent(start []byte) *format.Format {
	return find(func(f *format.Format) bool {
		return slices.ContainsFunc(f.Magic, func(magic string) bool { return strings.HasPrefix(string(start), magic) })
	})
}

// ParseOption returns the name of the option that a spelling stands for in any
// format, or "". It may also find fault with the value.
func ParseOption(spelling, value string) (name string, err error) {
	for _, f := range All {
		if name, err = f.Driver.ParseOption(spelling, value); name != "" {
			break
		}
	}
	return name, err
}

// Titles lists the formats for a message, as in "Parquet, CSV or JSON".
func Titles() string {
	var titles []string
	for _, f := range All {
		if f.Title != "" {
			titles = append(titles, f.Title)
		}
	}
	last := len(titles) - 1
	return strings.Join(titles[:last], ", ") + " or " + titles[last]
}
