package inference

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Finding is something that a table's sample did not show.
type Finding struct {
	// Origin says where it was seen, such as a file and its version, so that it can end with that.
	Origin string `json:"origin,omitempty"`
	// Columns is in the form of [pushdown.ParseColumns]. It may be empty.
	Columns string `json:"columns,omitempty"`
	// Note is whatever else the source needs, in a form of its own.
	Note string `json:"note,omitempty"`
}

// Found returns the finding that data at origin needs these columns and types.
func Found(origin string, columns ...arrow.Field) Finding {
	declared := make([]string, len(columns))
	for i, column := range columns {
		declared[i] = pushdown.QuoteName(column.Name) + " " + pushdown.TypeName(column)
	}
	return Finding{Origin: origin, Columns: strings.Join(declared, ", ")}
}

// Fields undoes [Found].
func (f Finding) Fields() []arrow.Field {
	if fields, err := pushdown.ParseColumns(f.Columns); err == nil {
		return fields
	}
	return nil
}

// Findings holds those of one source's tables. Each is a file of its own, named by its
// content, so replicas add them without a lock. One that is lost or damaged only costs
// one more failed query. It is safe for concurrent use.
type Findings struct {
	root atomic.Pointer[string]

	mu sync.Mutex
	// read has what the files hold, and unsaved what no file could take; by table and name.
	read, unsaved map[string]map[string]Finding
}

// NewFindings keeps them in a folder, which is made when it is needed. With "" they
// last as long as the process.
func NewFindings(dir string) *Findings {
	f := &Findings{read: map[string]map[string]Finding{}, unsaved: map[string]map[string]Finding{}}
	f.KeepIn(dir)
	return f
}

// KeepIn names the folder later, for a server whose sources show which state folder is its own.
func (f *Findings) KeepIn(dir string) { f.root.Store(&dir) }

func (f *Findings) dir() string { return *f.root.Load() }

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:32] }

func (f Finding) name() string { return digest(f.Origin+"\x00"+f.Columns+"\x00"+f.Note) + ".json" }

// Of returns a table's findings, in an order that is the same on every replica. It costs
// one listing of a folder, so it can be asked for each query.
func (f *Findings) Of(table string) []Finding {
	var entries []fs.DirEntry
	dir := filepath.Join(f.dir(), digest(table))
	if f.dir() != "" {
		entries, _ = os.ReadDir(dir)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	known, present := f.read[table], map[string]Finding{}
	for _, entry := range entries {
		finding, ok := known[entry.Name()]
		if !ok {
			content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			ok = json.Unmarshal(content, &finding) == nil && finding.name() == entry.Name()
		}
		if ok {
			present[entry.Name()] = finding
		}
	}
	if delete(f.read, table); len(present) > 0 {
		f.read[table] = maps.Clone(present)
	}
	maps.Copy(present, f.unsaved[table])
	var all []Finding
	for _, name := range slices.Sorted(maps.Keys(present)) {
		all = append(all, present[name])
	}
	return all
}

// Add records a finding. If the folder cannot take it, this process still knows it.
func (f *Findings) Add(table string, finding Finding) {
	if f.dir() != "" && f.save(table, finding) == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unsaved[table] == nil {
		f.unsaved[table] = map[string]Finding{}
	}
	f.unsaved[table][finding.name()] = finding
}

func (f *Findings) save(table string, finding Finding) error {
	dir := filepath.Join(f.dir(), digest(table))
	content, err := json.Marshal(finding)
	var back Finding
	if err != nil || json.Unmarshal(content, &back) != nil || back != finding {
		return errors.New("a name is not UTF-8")
	}
	staged := filepath.Join(dir, rand.Text())
	defer func() { _ = os.Remove(staged) }() // which is gone unless a step failed
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(staged, content, 0o600); err != nil {
		return err
	}
	return os.Rename(staged, filepath.Join(dir, finding.name()))
}

// Forget drops the findings that have ended, as those of a file that is gone.
func (f *Findings) Forget(table string, ended func(Finding) bool) {
	for _, finding := range f.Of(table) {
		if !ended(finding) {
			continue
		}
		if f.dir() != "" {
			_ = os.Remove(filepath.Join(f.dir(), digest(table), finding.name())) // one that stays is asked about again
		}
		f.mu.Lock()
		delete(f.unsaved[table], finding.name())
		f.mu.Unlock()
	}
}
