package state

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"flightgate/pushdown"
)

var someEntries = [][]byte{[]byte(`{"batch":0}`), []byte("two\nlines and \x00"), {}, []byte(`{"batch":1}`)}

func writtenLog(t *testing.T) (path string, content []byte) {
	t.Helper()
	log := &Log{path: filepath.Join(t.TempDir(), "log")}
	if err := log.Replace(someEntries[:1]); err != nil {
		t.Fatal(err)
	}
	for _, entry := range someEntries[1:] {
		if err := log.Append(entry); err != nil {
			t.Fatal(err)
		}
	}
	content, err := os.ReadFile(log.path)
	if err != nil {
		t.Fatal(err)
	}
	return log.path, content
}

func TestATornLastEntryIsDroppedAndWrittenOver(t *testing.T) {
	path, content := writtenLog(t)
	last := bytes.LastIndexByte(content[:len(content)-1], '\n') + 1
	for end := last; end < len(content); end++ {
		for _, unwritten := range []int{0, len(content) - end} {
			if err := os.WriteFile(path, append(content[:end:end], make([]byte, unwritten)...), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := (&Log{path: path}).Append([]byte("next")); err != nil {
				t.Fatalf("cut at %d: %v", end, err)
			}
			got, err := (&Log{path: path}).Entries()
			if want := slices.Concat(someEntries[:3], [][]byte{[]byte("next")}); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("cut at %d: got %q, %v", end, got, err)
			}
		}
	}
}

func TestAnyFlippedBitIsDamage(t *testing.T) {
	path, content := writtenLog(t)
	for bit := range 8 * len(content) {
		flipped := bytes.Clone(content)
		flipped[bit/8] ^= 1 << (bit % 8)
		if err := os.WriteFile(path, flipped, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := (&Log{path: path}).Entries(); pushdown.CodeOf(err) != pushdown.DataLoss {
			t.Fatalf("byte %d, bit %d: got %q, %v", bit/8, bit%8, got, err)
		}
	}
}
