package text

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// The size of the sample: so many files, each read up to its share of the bytes.
const (
	sampleFiles     = 32
	sampleBytes     = 4 << 20
	sampleFileBytes = 2 << 20
	sampleRows      = 400_000
)

// layout is what a table's files share. How each was saved is found anew as it
// is read. Its columns never change.
type layout struct {
	format   string
	settings *settings
	// columns and schema are nil while they are being inferred.
	columns  *textvalue.Schema
	schema   *arrow.Schema
	declared bool
	// headerless says that a file without a known name on top starts with data.
	headerless bool
	// shown has the conventions that the sampled files show, by separator.
	shown   map[string]textvalue.Convention
	summary string
}

// sample is what a run of one file's records holds.
type sample struct {
	*textvalue.Sample
	file       string
	headerless bool
}

// Schema has the table's columns.
func (l *layout) Schema() *arrow.Schema { return l.schema }

// Describe says, for EXPLAIN, what was found and in how many files.
func (l *layout) Describe() string { return l.summary }

// Bind settles a table's layout from a bounded sample of its files. Unless
// columns are declared, they are those of all the sampled files.
func (d driver) Bind(ctx context.Context, table format.Table) (_ format.Layout, err error) {
	defer pushdown.Recover(&err)
	l := &layout{format: string(d), declared: len(table.Declared) > 0, shown: map[string]textvalue.Convention{}}
	if l.settings, err = d.parseSettings(table.Options); err != nil {
		return nil, err
	}
	if l.declared {
		if l.format == formatText && len(table.Declared) > 1 {
			return nil, invalid("the format text has one column; declare one, or use the format csv")
		}
		if err := l.setColumns(textvalue.Declare(table.Declared, &l.settings.Options)); err != nil {
			return nil, err
		}
	}
	chosen := l.spread(table.Sample)
	heads := make([]*sample, len(chosen))
	for i, file := range chosen {
		if heads[i], err = l.survey(ctx, file, min(sampleFileBytes, sampleBytes/len(chosen))); err != nil {
			return nil, err
		}
		l.shown[heads[i].Separator] |= heads[i].Shown
	}
	if !l.declared {
		all, err := l.merge(ctx, chosen, heads)
		if err != nil {
			return nil, err
		}
		if err := l.setColumns(textvalue.Infer(all, table.Findings, table.Types, &l.settings.Options)); err != nil {
			return nil, err
		}
		if table.IgnoreNew {
			l.columns.IgnoreNewKeys()
		}
	}
	l.summarize(heads, len(table.Sample))
	return l, nil
}

func (l *layout) setColumns(columns *textvalue.Schema, err error) error {
	if err == nil {
		l.columns, l.schema = columns, arrow.NewSchema(columns.Fields(), nil)
	}
	return err
}

func (l *layout) knows(key string) bool { return l.columns != nil && l.columns.Knows(key) }

// spread picks files evenly by name, with the first and the last.
func (l *layout) spread(files []format.File) []format.File {
	files = slices.SortedFunc(slices.Values(files), func(a, b format.File) int { return strings.Compare(a.Name, b.Name) })
	files = slices.DeleteFunc(files, func(file format.File) bool { return file.Size == 0 && !format.IsCompressed(file.Name) })
	if len(files) <= sampleFiles || l.settings.sampleRows == math.MaxInt {
		return files
	}
	chosen := make([]format.File, sampleFiles)
	for i := range chosen {
		chosen[i] = files[i*(len(files)-1)/(sampleFiles-1)]
	}
	return chosen
}

// survey samples the start of a file.
func (l *layout) survey(ctx context.Context, file format.File, size int) (_ *sample, err error) {
	opened, err := l.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, opened.close()) }()
	b, err := nextBlock(opened, nil, max(size, 1), sampleRows)
	if err != nil {
		return nil, err
	}
	return l.study(opened, b, nil)
}

func (l *layout) study(opened openFile, b *block, wants func(key string) bool) (*sample, error) {
	s := &sample{Sample: textvalue.NewSample(&l.settings.Options)}
	err := opened.sample(b, s, wants)
	s.Study()
	return s, err
}

// merge sums up the sampled files, which must have some column in common.
func (l *layout) merge(ctx context.Context, files []format.File, heads []*sample) (*textvalue.Profile, error) {
	all := &textvalue.Profile{}
	var earlier []*sample
	for i, head := range heads {
		if head.Width() == 0 {
			continue
		}
		shares := slices.ContainsFunc(earlier, func(other *sample) bool { return head.SharesKey(other.Sample) })
		if earlier != nil && l.format != formatJSON && (!shares || head.headerless && head.Width() != earlier[0].Width()) {
			return nil, faultAt(head.file, 1, invalid("its columns are not those of file %q; "+
				"check the options header, skip and delim, or list the columns with the option schema", earlier[0].file))
		}
		earlier, l.headerless = append(earlier, head), l.headerless || head.headerless
		if l.settings.sampleRows == 0 {
			all.Merge(head.Profile(l.shown[head.Separator]))
		} else if err := l.profile(ctx, files[i], l.settings.sampleRows, nil, all.Merge); err != nil {
			return nil, err
		}
	}
	switch {
	case len(all.Members) > 0:
	case l.format == formatCSV || l.format == formatTSV:
		all.Merge(&textvalue.Profile{Members: []*textvalue.Profile{{Key: "column0"}}})
	default:
		all.Merge(&textvalue.Profile{Members: []*textvalue.Profile{{Key: valueColumn}}})
	}
	return all, nil
}

func (l *layout) summarize(heads []*sample, files int) {
	found := map[string]bool{}
	for _, head := range heads {
		found["separated by "+strconv.Quote(head.Separator)] = head.Separator != ""
		found["no header"] = found["no header"] || head.headerless
		for habit, name := range map[textvalue.Convention]string{
			textvalue.DecimalComma: "decimal comma", textvalue.DayFirst: "day first", textvalue.MonthFirst: "month first",
		} {
			found[name] = found[name] || head.Shown&habit != 0
		}
	}
	found["malformed rows left out"] = l.settings.drop
	maps.DeleteFunc(found, func(_ string, holds bool) bool { return !holds })
	origin := fmt.Sprintf("columns from the start of %d of %d files", len(heads), files)
	if l.declared {
		origin = "columns as declared"
	}
	l.summary = strings.Join(slices.Concat([]string{l.format}, slices.Sorted(maps.Keys(found)), []string{origin}), ", ")
}
