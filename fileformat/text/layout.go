package text

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// The size of the sample: so many files, each read up to its share of the bytes.
const (
	sampleFiles     = 32
	sampleBytes     = 4 << 20
	sampleFileBytes = 2 << 20
	sampleRows      = 400_000
)

// Layout is what a table's files share. How each was saved is found anew as it
// is read. A Layout never changes.
type Layout struct {
	format   string
	settings *settings
	// schema is nil while it is being inferred.
	schema   *arrow.Schema
	declared bool
	// positions count from one, by folded name.
	positions map[string]int
	// headerless says that a file without a known name on top starts with data.
	headerless bool
	// shown has the conventions that the sampled files show, by separator.
	shown   map[string]convention
	summary string
}

// Schema has the table's columns.
func (l *Layout) Schema() *arrow.Schema { return l.schema }

// Describe says, for EXPLAIN, what was found and in how many files.
func (l *Layout) Describe() string { return l.summary }

// Sniff settles a table's layout from a bounded sample of its files. Unless
// columns are declared, they are those of all the sampled files.
func Sniff(ctx context.Context, format string, files []File, declared []arrow.Field, options map[string]string) (_ *Layout, err error) {
	defer pushdown.Recover(&err)
	l := &Layout{format: format, declared: len(declared) > 0, shown: map[string]convention{}}
	if l.settings, err = parseSettings(options); err != nil {
		return nil, err
	}
	if err := l.declare(declared); err != nil {
		return nil, err
	}
	chosen := spread(files)
	roots := make([]*sample, len(chosen))
	for i, file := range chosen {
		if roots[i], err = l.survey(ctx, file, min(sampleFileBytes, sampleBytes/len(chosen))); err != nil {
			return nil, err
		}
		l.shown[roots[i].separator] |= roots[i].shown
	}
	if !l.declared {
		if err := l.infer(roots); err != nil {
			return nil, err
		}
	}
	l.summarize(roots, len(files))
	for i, root := range roots {
		if _, err := l.spell(root, l.schema.Fields()); err != nil {
			// More of the file may settle what its share of the sample did not.
			if _, err = l.spellFully(ctx, chosen[i], l.schema.Fields()); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

func (l *Layout) declare(fields []arrow.Field) error {
	switch {
	case !slices.Contains([]string{formatCSV, formatTSV, formatJSON, formatText}, l.format):
		return invalid("%q is not a text format; give csv, tsv, json or text", l.format)
	case l.format == formatText && len(fields) > 1:
		return invalid("the format text has one column; declare one, or use the format csv")
	}
	for _, field := range fields {
		if holdsKind(field, pushdown.Interval) || holdsKind(field, pushdown.Other) {
			return pushdown.Errorf(pushdown.Unimplemented, "column %q cannot be read from text as %s; declare it as VARCHAR and cast in the query",
				field.Name, pushdown.TypeName(field))
		}
	}
	if l.declared {
		return l.setFields(fields)
	}
	return nil
}

func (l *Layout) setFields(fields []arrow.Field) error {
	l.schema, l.positions = arrow.NewSchema(fields, nil), map[string]int{}
	for i, field := range fields {
		if l.positions[foldName(field.Name)] > 0 || field.Name == "" || strings.ContainsRune(field.Name, 0) {
			return invalid("%q cannot name a column, being empty, repeated or unprintable; list the columns with the option schema", field.Name)
		}
		l.positions[foldName(field.Name)] = i + 1
	}
	return nil
}

// spread picks files evenly by name, with the first and the last.
func spread(files []File) []File {
	files = slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	files = slices.DeleteFunc(files, func(file File) bool { return file.Size == 0 && !compressedName(file.Name) })
	if len(files) <= sampleFiles {
		return files
	}
	chosen := make([]File, sampleFiles)
	for i := range chosen {
		chosen[i] = files[i*(len(files)-1)/(sampleFiles-1)]
	}
	return chosen
}

// survey samples the start of a file.
func (l *Layout) survey(ctx context.Context, file File, size int) (_ *sample, err error) {
	opened, err := l.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, opened.close()) }()
	b, err := nextBlock(opened, nil, size, sampleRows)
	if err != nil {
		return nil, err
	}
	return l.study(ctx, opened, b)
}

func (l *Layout) study(ctx context.Context, opened openFile, b *block) (*sample, error) {
	root, err := opened.sample(ctx, b)
	if err == nil {
		root.study(l.settings)
	}
	return root, err
}

func (l *Layout) spellFully(ctx context.Context, file File, fields []arrow.Field) (*speller, error) {
	root, err := l.survey(ctx, file, sampleFileBytes)
	if err != nil {
		return nil, err
	}
	return l.spell(root, fields)
}

func (l *Layout) infer(roots []*sample) error {
	all := &sample{}
	var first *sample
	for _, root := range roots {
		if len(root.members) == 0 {
			continue
		}
		if first == nil {
			first = root
		}
		shares := slices.ContainsFunc(root.members, func(member *sample) bool { return all.byName[foldName(member.name)] != nil })
		if root != first && l.format != formatJSON && (!shares || root.headerless && len(root.members) != len(first.members)) {
			return faultAt(root.file, 1, invalid("its columns are not those of file %q; "+
				"check the options header, skip and delim, or list the columns with the option schema", first.file))
		}
		root.judge(l.shown[root.separator])
		all.merge(root)
		l.headerless = l.headerless || root.headerless
	}
	switch {
	case len(all.members) > maxColumns:
		return tooManyColumns()
	case len(all.members) > 0:
	case l.format == formatCSV || l.format == formatTSV:
		all.member("column0")
	default:
		all.member(valueColumn)
	}
	return l.setFields(all.fields(l.settings.allText))
}

func (l *Layout) summarize(roots []*sample, files int) {
	found := map[string]bool{}
	for _, root := range roots {
		found["separated by "+strconv.Quote(root.separator)] = root.separator != ""
		found["no header"] = found["no header"] || root.headerless
		for habit, name := range map[convention]string{decimalComma: "decimal comma", dayFirst: "day first", monthFirst: "month first"} {
			found[name] = found[name] || root.shown&habit != 0
		}
	}
	found["malformed rows left out"] = l.settings.drop
	maps.DeleteFunc(found, func(_ string, holds bool) bool { return !holds })
	origin := fmt.Sprintf("columns from the start of %d of %d files", len(roots), files)
	if l.declared {
		origin = "columns as declared"
	}
	l.summary = strings.Join(slices.Concat([]string{l.format}, slices.Sorted(maps.Keys(found)), []string{origin}), ", ")
}
