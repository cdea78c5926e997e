package pushdown

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// withheld stands for text that may be a row's.
const withheld = "?"

// Public is text that is known to hold no row data. [Redact] keeps it, whether
// it is an argument of [Errorf] or the error itself.
type Public string

func (p Public) Error() string { return string(p) }

// Redact returns what a log may say of an error. That is the format given to
// [Errorf], with "?" for every argument but a [Public] one, another error, which
// is redacted in turn, and a place, as in "file %q, line %d". Of other errors it
// keeps only those kinds that cannot quote a value.
func Redact(err error) string {
	if err == nil {
		return ""
	}
	switch e := err.(type) { //nolint:errorlint // each layer is judged by itself
	case codedError:
		return e.redacted
	case Public, syscall.Errno, runtime.Error, *net.OpError, *net.DNSError:
		return err.Error()
	case *fs.PathError:
		return e.Op + " " + RedactPath(e.Path) + ": " + Redact(e.Err)
	case interface{ Unwrap() []error }:
		var parts []string
		for _, part := range e.Unwrap() {
			parts = append(parts, Redact(part))
		}
		return strings.Join(parts, "; ")
	}
	if slices.Contains(plainErrors, err) {
		return err.Error()
	}
	inner := errors.Unwrap(err)
	if inner == nil {
		return withheld + sqlState.FindString(err.Error())
	}
	before, endsSo := strings.CutSuffix(err.Error(), inner.Error())
	if !endsSo || before != "" && !isPlace(strings.TrimSuffix(before, ": ")) {
		before = withheld + ": "
	}
	return redactPaths(before) + Redact(inner)
}

var (
	plainErrors = []error{context.Canceled, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, fs.ErrNotExist, fs.ErrExist}

	sqlState       = regexp.MustCompile(` \(SQLSTATE [0-9A-Z]{5}\)$`)
	partitionValue = regexp.MustCompile(`=[^/]*`)
	quotedOrWord   = regexp.MustCompile(`"([^"\\]|\\.)*"|[^\s",]+`)

	// A place is one of these words, and then a name or a number.
	namedPlaces    = []string{"source", "table", "view", "stream", "topic", "file", "column"}
	numberedPlaces = []string{"line", "lines", "batch", "partition", "offset"}
	isPlace        = regexp.MustCompile(fmt.Sprintf(`^(in )?(((%s) ("([^"\\]|\\.)*"|[^\s",]+)|(%s) \d+)(, |$))+$`,
		strings.Join(namedPlaces, "|"), strings.Join(numberedPlaces, "|"))).MatchString
)

// RedactPath withholds the values of a path's partition folders, which are its rows'.
// The path may end in one, and may be quoted.
func RedactPath(path string) string {
	if !strings.Contains(path, "=") {
		return path
	}
	if inner, ok := strings.CutSuffix(path, `"`); ok && strings.HasPrefix(inner, `"`) {
		return partitionValue.ReplaceAllLiteralString(inner, "="+withheld) + `"`
	}
	return partitionValue.ReplaceAllLiteralString(path, "="+withheld)
}

// redactPaths is RedactPath for each name in a place.
func redactPaths(place string) string { return quotedOrWord.ReplaceAllStringFunc(place, RedactPath) }

func redactFormat(format string, args []any) string {
	var text strings.Builder
	for {
		before, rest, _ := strings.Cut(format, "%")
		text.WriteString(before)
		flags := len(rest) - len(strings.TrimLeft(rest, "+-# .0123456789"))
		if flags == len(rest) {
			return text.String()
		}
		verb := "%" + rest[:flags+1]
		switch format = rest[flags+1:]; {
		case verb == "%%":
			text.WriteByte('%')
		case len(args) == 0 || strings.ContainsAny(verb, "*["): // verbs and arguments are no longer in step
			return text.String() + withheld
		default:
			text.WriteString(redactArgument(text.String(), verb, format, args[0]))
			args = args[1:]
		}
	}
}

// redactArgument judges an argument by its type, and by the text around its verb.
func redactArgument(before, verb, after string, arg any) string {
	if err, ok := arg.(error); ok {
		return Redact(err)
	}
	words, spaced := strings.CutSuffix(before, " ")
	noun := words[strings.LastIndexByte(words, ' ')+1:]
	switch {
	case before == "" && strings.HasPrefix(after, ": ") && isPlace(fmt.Sprint(arg)):
		return redactPaths(fmt.Sprint(arg))
	case !spaced:
	case noun == "column" && !strings.HasPrefix(after, ":") && !strings.HasPrefix(after, ","):
		// A column that is the fault, and not its place, may be a value taken for a header.
	case slices.Contains(namedPlaces, noun), verb == "%d" && slices.Contains(numberedPlaces, noun):
		return RedactPath(fmt.Sprintf(verb, arg))
	}
	return withheld
}
