package state

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"flightgate/pushdown"
)

// A log has a line for each entry: a checksum of the rest in eight hex digits, a
// mark that says how the entry is spelt, and the entry.
const (
	checksumLength = 8
	plainMark      = ' '
	base64Mark     = '='
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Log is a file of checksummed entries. One goroutine of the process that holds
// its folder's lock may change it.
type Log struct {
	path string
	// size is how much of the file is whole entries, or zero before it is read.
	size int64
}

func appendLine(lines, entry []byte) []byte {
	body := append([]byte{plainMark}, entry...)
	if bytes.ContainsAny(entry, "\n\x00") {
		body = base64.StdEncoding.AppendEncode([]byte{base64Mark}, entry)
	}
	return fmt.Appendf(lines, "%08x%s\n", crc32.Checksum(body, castagnoli), body)
}

func decodeLine(line []byte) (entry []byte, ok bool) {
	if len(line) <= checksumLength {
		return nil, false
	}
	body := line[checksumLength:]
	if fmt.Sprintf("%08x", crc32.Checksum(body, castagnoli)) != string(line[:checksumLength]) {
		return nil, false
	}
	if body[0] == plainMark {
		return body[1:], true
	}
	entry, err := base64.StdEncoding.AppendDecode(nil, body[1:])
	return entry, err == nil
}

// isTorn reports whether the end of a log is what a crash leaves of an append:
// a line that stops short, or has blocks that were never written.
func isTorn(tail []byte) bool {
	line, rest, ended := bytes.Cut(tail, []byte("\n"))
	if ended {
		return len(rest) == 0 && bytes.Contains(line, make([]byte, checksumLength))
	}
	_, whole := decodeLine(line[:len(line)-1])
	return !whole || line[len(line)-1] == 0
}

// Exists reports whether the log was ever created.
func (l *Log) Exists() bool {
	_, err := os.Stat(l.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Entries reads the log, less a torn last entry. Any other damage is an error.
func (l *Log) Entries() (entries [][]byte, err error) {
	rest, err := os.ReadFile(l.path)
	if err != nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "cannot read a log: %w", err)
	}
	size := len(rest)
	rest, known := bytes.CutPrefix(rest, []byte(fileHeader))
	if !known {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the log %s is damaged, or from a newer version of Flightgate", l.path)
	}
	for len(rest) > 0 {
		line, after, ended := bytes.Cut(rest, []byte("\n"))
		entry, ok := decodeLine(line)
		if !ok || !ended {
			if isTorn(rest) {
				break
			}
			return nil, pushdown.Errorf(pushdown.DataLoss, "the log %s is damaged at line %d", l.path, len(entries)+2)
		}
		entries, rest = append(entries, entry), after
	}
	l.size = int64(size - len(rest))
	return entries, nil
}

// Append adds an entry and syncs it.
func (l *Log) Append(entry []byte) (err error) {
	defer noteFull(&err)
	if l.size == 0 {
		if _, err := l.Entries(); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	line := appendLine(nil, entry)
	if err = file.Truncate(l.size); err == nil { // which drops a torn or failed append
		_, err = file.WriteAt(line, l.size)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		l.size += int64(len(line))
	}
	return err
}

// Replace makes these the log's only entries, all at once.
func (l *Log) Replace(entries [][]byte) error {
	var lines []byte
	for _, entry := range entries {
		lines = appendLine(lines, entry)
	}
	l.size = 0
	if err := publishFile(l.path, lines, os.Rename); err != nil {
		return err
	}
	l.size = int64(len(fileHeader) + len(lines))
	return syncDir(filepath.Dir(l.path))
}
