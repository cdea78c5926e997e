package listing

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/internal/storage"
	"flightgate/partitioning"
)

var (
	// unreadData marks rows that a table would lose if the file were passed over.
	unreadData = []string{".orc", ".avro", ".arrow", ".feather", ".bz2", ".xz", ".snappy", ".deflate", ".lz4", ".lzo", ".zip"}
	documents  = []string{"readme", "license", "licence", "notice", "changelog", "makefile", "requirements"}
	// noteWords are in the names of text and JSON files that describe data.
	noteWords = []string{"manifest", "metadata", "meta", "schema", "info", "config", "state", "stats", "summary",
		"datapackage", "note", "notes", "checksums"}
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// Stem is a name without its extension, or two of them as in .csv.gz.
func Stem(name string) string {
	short := strings.TrimSuffix(name, path.Ext(name))
	if format.IsCompressed(name) && FormatByName(name) != nil {
		short = strings.TrimSuffix(short, path.Ext(short))
	}
	return cmp.Or(short, name)
}

func isDocument(name string) bool {
	ext := extension(name)
	if ext == "" && strings.HasSuffix(name, "manifest") { // which Redshift puts after an export's prefix
		return true
	}
	return ext == ".md" || (ext == "" || ext == ".txt") && slices.Contains(documents, strings.ToLower(Stem(name)))
}

// IsBare reports whether a name says nothing of its format, as Hive's do not.
func IsBare(name string) bool {
	if format.IsCompressed(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return extension(name) == "" && !isDocument(name)
}

// namedNote reports whether a name is that of a note or a manifest.
func namedNote(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(Stem(name)), func(r rune) bool { return !unicode.IsLetter(r) })
	return (extension(name) == ".txt" || extension(name) == ".json") &&
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(noteWords, word) })
}

// MayBeNote also takes in any .txt file but a writer's part.
func MayBeNote(name string) bool {
	return namedNote(name) || extension(name) == ".txt" && !strings.HasPrefix(name, "part-")
}

// HasMagic reports whether a format, which may be nil, is known by a file's first bytes.
// Such a file is surely data, while text may as well be a note.
func HasMagic(of *format.Format) bool { return of != nil && len(of.Magic) > 0 }

// FormatByName returns nil if a name does not tell.
func FormatByName(name string) *format.Format {
	if of := formats.OfFile(name); HasMagic(of) || !isDocument(name) {
		return of
	}
	return nil
}

// MayBeSniffed picks the files whose content can decide what is a table.
func MayBeSniffed(name string) bool {
	return FormatByName(name) == nil && !partitioning.Hidden(name) && leftoverOf(name) == ordinary
}

// leftover is how surely a name is that of a copy, or of a file that is not
// finished. Only the name decides: if its neighbours did, deleting a file would
// turn its backup into data.
type leftover int

const (
	ordinary leftover = iota
	suffixed          // something follows the format's extension, as in a.csv.1
	marked            // it ends as editors, browsers and copying tools end theirs
)

var (
	leftoverEndings = []string{
		"bak", "bk", "bkp", "backup", "old", "orig", "save", "swp", "tmp", "temp",
		"part", "partial", "filepart", "crdownload", "download", "opdownload", "inprogress", "incomplete", "pending", "uploading",
	}
	// codecs may follow a format's extension in the name of a data file.
	codecs = slices.Concat(format.Compressions, unreadData, []string{".br", ".brotli"})
)

func leftoverOf(name string) leftover {
	name = strings.ToLower(name)
	switch {
	case strings.HasSuffix(name, "~"), strings.HasPrefix(name, "~$"), strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#"):
		return marked
	case FormatByName(name) != nil, isDaskPart(name):
		return ordinary
	case slices.Contains(codecs, path.Ext(name)):
		return leftoverOf(strings.TrimSuffix(name, path.Ext(name)))
	}
	// Writers number their parts as in a.csv-00000-of-00002, so a - or _ needs a word.
	if at := strings.LastIndexAny(name, ".-_"); at >= 0 && slices.Contains(leftoverEndings, name[at+1:]) &&
		(name[at] == '.' || FormatByName(name[:at]) != nil) {
		return marked
	}
	for at, r := range name { // as in a.csv.1, "a.csv (1)" and a.csv:Zone.Identifier
		if strings.ContainsRune(". (:", r) && FormatByName(name[:at]) != nil {
			return suffixed
		}
	}
	return ordinary
}

// isDaskPart picks 0.part and 1.part, which are data only where the format is given as text.
func isDaskPart(name string) bool {
	number, found := strings.CutSuffix(strings.ToLower(name), ".part")
	return found && partitioning.IsNumbered(number)
}

// leftoverIn never takes a partition's folder for one, as its name ends in a value.
func leftoverIn(entry storage.Entry) leftover {
	if entry.Folder && strings.Contains(entry.Name, "=") {
		return ordinary
	}
	return leftoverOf(entry.Name)
}

// IsLeftover reports whether a name is that of a backup or a temporary file or folder.
func IsLeftover(entry storage.Entry) bool { return leftoverIn(entry) > ordinary }

// Why a file is skipped.
const (
	ReasonLeftover = "named as a backup or a temporary file; to read it, rename it or give its path"
	ReasonHidden   = "its name is hidden; to read it, rename it"
	ReasonDatabase = "belongs to a SQLite source"
)
