package journal

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// The versions of the format. An entry has the first whose readers and writers do right by it.
const (
	plainVersion   = 1
	streamsVersion = 2
	formatVersion  = 3
)

// The steps of a change.
const (
	prepared  = "prepare"
	committed = "commit"
	aborted   = "abort"
)

// Operation is the kind of a change.
type Operation string

// The operations.
const (
	Create    Operation = "create"
	Replace   Operation = "replace"
	Append    Operation = "append"
	Overwrite Operation = "overwrite"
	Drop      Operation = "drop"
	// Edit updates or deletes rows. Merge may too, and adds rows that the table lacked.
	Edit  Operation = "edit"
	Merge Operation = "merge"
	// Compact moves rows to other files, and retires the old ones.
	Compact Operation = "compact"
	// Alter only adds columns.
	Alter Operation = "alter"
)

func (o Operation) keepsTable() bool {
	return slices.Contains([]Operation{Append, Overwrite, Edit, Merge, Compact, Alter}, o)
}

// Table is what files cannot say of their table.
type Table struct {
	// Created is false for a table that another tool made.
	Created bool `json:"created"`
	// Columns spells out Schema for people.
	Columns     []string          `json:"columns"`
	Schema      []byte            `json:"arrow_schema"`
	PartitionBy []string          `json:"partition_by,omitempty"`
	Options     map[string]string `json:"options,omitempty"`
	// Added names the columns that the gateway gave another tool's table, whose files may lack them.
	Added []string `json:"added_columns,omitempty"`
}

// File is a file that a change adds or removes.
type File struct {
	Path Name  `json:"path"`
	Size int64 `json:"size"`
	// Version, if set, tells the file from a later one of its name and size. Only a commit has it.
	Version string `json:"version,omitempty"`
	// Foreign says that another tool wrote it, and a rename brought it here.
	Foreign bool `json:"foreign,omitempty"`
}

func (f File) is(found storage.Object) bool {
	return found.Size == f.Size && (f.Version == "" || found.Version == f.Version)
}

// Name is a path within the table's folder.
type Name string

type rawName struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON keeps a name whole that is not UTF-8.
func (n Name) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(n)) {
		return json.Marshal(string(n))
	}
	return json.Marshal(rawName{[]byte(n)})
}

// UnmarshalJSON refuses a name that leads out of the table or into its journal.
func (n *Name) UnmarshalJSON(data []byte) error {
	var name string
	if json.Unmarshal(data, &name) != nil {
		var raw rawName
		if err := json.Unmarshal(data, &raw); err != nil {
			return err
		}
		name = string(raw.Bytes)
	}
	if first, _, _ := strings.Cut(name, "/"); name != path.Clean(name) || slices.Contains([]string{"", ".", "..", Folder}, first) {
		return errors.New("it names a file outside the table")
	}
	*n = Name(name)
	return nil
}

// entry is one file of the journal.
type entry struct {
	Version   int       `json:"version"`
	Step      string    `json:"step"`
	Operation Operation `json:"operation"`
	Writer    string    `json:"writer"`
	Time      time.Time `json:"time"`
	// Table, Absent and Streams describe the table as of this entry.
	Table   *Table  `json:"table,omitempty"`
	Absent  bool    `json:"absent,omitempty"`
	Streams streams `json:"streams,omitempty"`
	Added   []File  `json:"added,omitempty"`
	Removed []File  `json:"removed,omitempty"`
	// Place is the identity of the local folder in which those versions hold.
	Place string `json:"place,omitempty"`
	// RetiredUntil says that the removed files are kept aside until then.
	RetiredUntil time.Time `json:"retired_until,omitzero"`
	// Leader and Followers tie together the entries of a joint commit.
	Leader    *link      `json:"leader,omitempty"`
	Followers []follower `json:"followers,omitempty"`
}

func (e entry) leastVersion() int {
	switch {
	case e.Leader != nil, len(e.Followers) > 0, e.Table != nil && len(e.Table.Added) > 0,
		slices.ContainsFunc(e.Added, func(file File) bool { return file.Foreign }):
		return formatVersion
	case len(e.Streams) > 0:
		return streamsVersion
	}
	return plainVersion
}

func parseEntry(name string, data []byte) (parsed entry, err error) {
	err = json.Unmarshal(data, &parsed)
	switch {
	case parsed.Version > formatVersion:
		return entry{}, pushdown.Errorf(pushdown.FailedPrecondition,
			"%q is in version %d of the journal's format; upgrade Flightgate", name, parsed.Version)
	case err != nil:
	case !slices.Contains([]string{prepared, committed, aborted}, parsed.Step), !isWriter(parsed.Writer),
		slices.ContainsFunc(parsed.Followers, func(f follower) bool { return f.Commit.Step != committed || f.Commit.Writer != parsed.Writer }):
		err = errors.New("its step or its writer is not valid")
	default:
		return parsed, nil
	}
	return entry{}, pushdown.Errorf(pushdown.DataLoss,
		"the journal entry %q is damaged (%w); restore it, or delete %s to read the files as they are", name, err, Folder)
}

func isWriter(id string) bool {
	return id != "" && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// knownIn returns some of the entry's files as they are known in a folder of this
// identity. In a copy of the table every file has a new version, so there sizes alone tell.
func (e entry) knownIn(identity string, files []File) []File {
	files = slices.Clone(files)
	for i := 0; e.Place != identity && i < len(files); i++ {
		files[i].Version = ""
	}
	return files
}

// unwanted returns the files that are no part of the table as of this entry.
func (e entry) unwanted() []File {
	if e.Step == committed {
		return e.Removed
	}
	return e.Added
}
