package partitioning

import (
	"path"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// Column is a column whose values are in the names of folders.
type Column struct {
	Name string
	Type pushdown.Type
}

// Layout is a table's partition columns, outermost first.
type Layout struct {
	// Base is the table's own folder. Names in it and above it are no columns.
	Base    string
	Columns []Column
}

// folders is what the path of one file says.
type folders struct {
	names, values []string
	// lead is the plain folders above the first partition, numbered ones aside.
	lead string
}

// Discover infers the layout of the files beneath base, which is "." or a
// prefix of every path. One file from each folder is enough.
func Discover(base string, files []string) (Layout, error) {
	layout := Layout{Base: base}
	var first folders
	for i, file := range files {
		found, err := layout.parse(file)
		if err != nil {
			return Layout{}, err
		}
		if i == 0 {
			first = found
			for _, name := range found.names {
				layout.Columns = append(layout.Columns, Column{Name: name})
			}
		}
		if !layout.has(found.names) || found.lead != first.lead {
			return Layout{}, pushdown.Errorf(pushdown.FailedPrecondition,
				"conflicting partition layouts: %q %s, but %q %s; move one of them, or hide it with a leading underscore",
				files[0], first, file, found)
		}
		for c, value := range found.values {
			layout.Columns[c].Type = widen(layout.Columns[c].Type, infer(value))
		}
	}
	for c, column := range layout.Columns {
		if column.Type.Kind == pushdown.Other {
			layout.Columns[c].Type = text
		}
	}
	return layout, nil
}

// Values returns a file's value for each column.
func (l Layout) Values(file string) ([]pushdown.Value, error) {
	found, err := l.parse(file)
	if err != nil {
		return nil, err
	}
	values := make([]pushdown.Value, len(l.Columns))
	ok := l.has(found.names)
	for c := 0; ok && c < len(values); c++ {
		values[c], ok = convert(found.values[c], l.Columns[c].Type)
	}
	if !ok {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"file %q does not fit the table's partition columns as they are now; run the query again", file)
	}
	return values, nil
}

// Partition returns a file's path down to its last key=value folder, or "".
func (l Layout) Partition(file string) string {
	for folder := path.Dir(file); len(folder) > len(l.prefix()) && folder != "." && folder != "/"; folder = path.Dir(folder) {
		if IsPartition(path.Base(folder)) {
			return folder
		}
	}
	return ""
}

func (l Layout) prefix() string {
	if l.Base == "." {
		return ""
	}
	return l.Base + "/"
}

func (l Layout) has(names []string) bool {
	return slices.EqualFunc(l.Columns, names, func(c Column, name string) bool { return pushdown.SameName(c.Name, name) })
}

func (l Layout) parse(file string) (folders, error) {
	var found folders
	for folder := range strings.SplitSeq(strings.TrimPrefix(l.Partition(file), l.prefix()), "/") {
		name, value, isPartition := strings.Cut(folder, "=")
		if !isPartition {
			if found.names == nil && !IsNumbered(folder) {
				found.lead = path.Join(found.lead, folder)
			}
			continue
		}
		name = unescape(name)
		if name == "" || slices.ContainsFunc(found.names, func(n string) bool { return pushdown.SameName(n, name) }) {
			return found, pushdown.Errorf(pushdown.FailedPrecondition,
				"in %q, the folder %q needs a column name of its own before the equals sign", file, folder)
		}
		found.names, found.values = append(found.names, name), append(found.values, unescape(value))
	}
	return found, nil
}

func (f folders) String() string {
	if f.names == nil {
		return "is in no partition"
	}
	description := "is partitioned by (" + strings.Join(f.names, ", ") + ")"
	if f.lead != "" {
		description += " under " + f.lead
	}
	return description
}
