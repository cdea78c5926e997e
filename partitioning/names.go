package partitioning

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"
)

// folderMarker ends the name of an empty file by which Hadoop marks a folder.
const folderMarker = "_$folder$"

var hiddenEndings = []string{"._COPYING_", folderMarker}

// Hidden reports whether a file or folder is a writer's bookkeeping and never
// data. A name such as _k=1 is a partition.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") ||
		strings.HasPrefix(name, "_") && !IsPartition(name) ||
		slices.ContainsFunc(hiddenEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// HiddenFolder is Hidden for a folder. A marker is a file, so in a partition's
// name that ending is part of the value.
func HiddenFolder(name string) bool {
	if IsPartition(name) && strings.HasSuffix(name, folderMarker) {
		return strings.HasPrefix(name, ".")
	}
	return Hidden(name)
}

// IsPartition reports whether a folder's name has the form key=value.
func IsPartition(name string) bool { return strings.Contains(name, "=") }

// IsNumbered reports whether a folder's name is all digits, as in 2024/01/02.
func IsNumbered(name string) bool { return name != "" && strings.Trim(name, "0123456789") == "" }

// IsPlain is false for a name that makes a folder a part of the table above it.
func IsPlain(name string) bool { return !IsPartition(name) && !IsNumbered(name) }

// unescape decodes each %XX once and keeps malformed escapes. Most writers
// escape UTF-8; bytes that are not UTF-8 are one character each, as in Spark.
func unescape(text string) string {
	if !strings.Contains(text, "%") && utf8.ValidString(text) {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if escaped, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				decoded = append(decoded, escaped...)
				i += 2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	if utf8.Valid(decoded) {
		return string(decoded)
	}
	characters := make([]rune, len(decoded))
	for i, b := range decoded {
		characters[i] = rune(b)
	}
	return string(characters)
}
