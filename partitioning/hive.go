package partitioning

import (
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Column is a column whose values are in the names of folders.
type Column struct {
	Name string
	Type pushdown.Type
}

// ColumnsOf gives each field's name and type.
func ColumnsOf(fields []arrow.Field) (columns []Column) {
	for _, field := range fields {
		columns = append(columns, Column{Name: field.Name, Type: pushdown.TypeOf(field)})
	}
	return columns
}

// Names returns the columns' names.
func Names(columns []Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// Key is equal for two partitions of a table just if their values are.
func Key(values []pushdown.Value) string {
	var key strings.Builder
	for _, value := range values {
		key.WriteString(value.SQL() + ",")
	}
	return key.String()
}

// Rules say which folders of a path give columns, and how to read them.
type Rules struct {
	// Base is the table's own folder, or ".". Names in it and above it are no
	// columns.
	Base string
	// Roots are folders or files that take the place of Base for what lies in
	// them; the nearest applies. Each has the partition that it stands for, as
	// in day=2024-01-02/region=eu, or "" for none.
	Roots map[string]string
	// Off says that no folder gives a column.
	Off bool
	// NullMarker replaces __HIVE_DEFAULT_PARTITION__.
	NullMarker string
	// Declared types are used in place of inferred ones.
	Declared []Column
}

// Layout is a table's partition columns, outermost first.
type Layout struct {
	Rules
	Columns []Column
}

// folders is what the path of one file says.
type folders struct {
	names  []string
	values []*string // nil for NULL
	// lead is the plain folders above the first partition, numbered ones aside.
	lead string
}

// Discover infers the layout of some files. One from each partition is enough.
func Discover(rules Rules, files []string) (Layout, error) {
	layout := Layout{Rules: rules}
	var first folders
	var spelt [][]string // the values of each column
	for i, file := range files {
		found, err := rules.parse(file)
		if err != nil {
			return Layout{}, err
		}
		if i == 0 {
			first, spelt = found, make([][]string, len(found.names))
			for _, name := range found.names {
				layout.Columns = append(layout.Columns, Column{Name: name})
			}
		}
		if !layout.has(found.names) || found.lead != first.lead {
			return Layout{}, pushdown.Errorf(pushdown.FailedPrecondition,
				"conflicting partition layouts: %q %s, but %q %s; move one of them, or hide it with a leading underscore",
				files[0], first, file, found)
		}
		if err := layout.admit(file, found.values, spelt); err != nil {
			return Layout{}, err
		}
	}
	for c, column := range layout.Columns {
		if declared, ok := rules.declared(column.Name); ok {
			layout.Columns[c].Type = declared
		} else {
			layout.Columns[c].Type = infer(spelt[c])
		}
	}
	return layout, nil
}

// admit holds a file's values to the declared types, and adds the others to spelt.
func (l Layout) admit(file string, values []*string, spelt [][]string) error {
	for c, value := range values {
		column := &l.Columns[c]
		declared, ok := l.declared(column.Name)
		switch {
		case ok && !Parses(declared):
			return pushdown.Errorf(pushdown.InvalidArgument, "the partition column %q cannot have its declared type; declare it as VARCHAR", column.Name)
		case value == nil:
		case !ok:
			spelt[c] = append(spelt[c], *value)
		default:
			if _, fits := Parse(*value, declared); !fits {
				return pushdown.Errorf(pushdown.FailedPrecondition,
					"the partition column %q is declared %s, but is %q for %q; declare another type, or set null_marker",
					column.Name, declared, *value, file)
			}
		}
	}
	return nil
}

func (r Rules) declared(name string) (pushdown.Type, bool) {
	for _, column := range r.Declared {
		if pushdown.SameName(column.Name, name) {
			return column.Type, true
		}
	}
	return pushdown.Type{}, false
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
		if values[c] = pushdown.NullValue(l.Columns[c].Type); found.values[c] != nil {
			values[c], ok = Parse(*found.values[c], l.Columns[c].Type)
		}
	}
	if !ok {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"file %q does not fit the table's partition columns as they are now; run the query again", file)
	}
	return values, nil
}

// Partition names a file's partition, or returns "". Unless a root stands for
// the partition, the name is the path down to the last key=value folder.
func (r Rules) Partition(file string) string {
	name, _ := r.locate(file)
	return name
}

// locate also returns the part of the name that gives columns.
func (r Rules) locate(file string) (name, columns string) {
	if r.Off {
		return "", ""
	}
	root, stands := r.root(file)
	start := len(root) + 1
	if root == "." {
		start = 0
	}
	for end := strings.LastIndexByte(file, '/'); end > start; end = strings.LastIndexByte(file[:end], '/') {
		if IsPartition(path.Base(file[:end])) {
			name, columns = file[:end], file[start:end]
			break
		}
	}
	if stands != "" {
		name = strings.TrimSuffix(stands+"/"+columns, "/")
		return name, name
	}
	return name, columns
}

func (r Rules) root(file string) (root, stands string) {
	for end := len(file); end > 0 && len(r.Roots) > 0; end = strings.LastIndexByte(file[:end], '/') {
		if stands, ok := r.Roots[file[:end]]; ok {
			return file[:end], stands
		}
	}
	if stands, ok := r.Roots["."]; ok {
		return ".", stands
	}
	if r.Base != "." && !strings.HasPrefix(file, r.Base+"/") {
		return file, "" // no longer a file of the table
	}
	return r.Base, ""
}

func (l Layout) has(names []string) bool {
	return slices.EqualFunc(l.Columns, names, func(c Column, name string) bool { return pushdown.SameName(c.Name, name) })
}

func (r Rules) parse(file string) (folders, error) {
	var found folders
	_, columns := r.locate(file)
	for folder := range strings.SplitSeq(columns, "/") {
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
		found.names, found.values = append(found.names, name), append(found.values, r.value(value))
	}
	return found, nil
}

func (r Rules) value(escaped string) *string {
	value := unescape(escaped)
	if r.NullMarker == "" && escaped == nullMarker || r.NullMarker != "" && value == r.NullMarker {
		return nil
	}
	return &value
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
