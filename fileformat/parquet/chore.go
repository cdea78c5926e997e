package parquet

import (
	"context"
	"encoding/gob"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/internal/cache"
	"flightgate/pushdown"
)

// A chore costs two exchanges, and at first the footer's parsing. It pays beyond these.
const (
	choreRows      = 4 * pushdown.BatchRows
	choreConstants = 1000
	choreFooters   = 16 << 20
)

// recipe is a [format.Request], but for the columns' types, which are the scan's.
type recipe struct {
	Footer   uint64
	Size     int64
	Calendar meta.Calendar
	Units    []int
	Columns  []choreColumn
	Filters  []pushdown.Expr
	Keys     []*pushdown.KeySet
}

type choreColumn struct {
	Path       pushdown.Path
	Constant   *pushdown.Value
	RowIndex   bool
	FirstIndex int64
}

func init() { gob.Register(recipe{}) }

// delegating is a reader of a local file, whose first Next hands the work over.
type delegating struct {
	*fileReader
	local    format.Local
	recipe   recipe
	counters *pushdown.Counters
	do       func(pushdown.Chore) (pushdown.Report, error)
	done     pushdown.Report
}

// mayDelegate returns the reader as it is, unless a chore would pay.
func (l layout) mayDelegate(r *fileReader, request format.Request, options pushdown.ReadOptions) pushdown.Reader {
	local, isLocal := r.content.(format.Local)
	footer := request.Footer.(*footer)
	var rows int64
	for _, unit := range request.Units {
		rows += footer.Units()[unit].Rows
	}
	if !isLocal || local.Descriptor() == nil || rows < choreRows || request.Limit > 0 || l.reading.Cast != nil ||
		footer.Size() > choreFooters/4 || termsOf(request.Filters) > choreConstants {
		return r
	}
	plan := recipe{footer.Serial, r.file.Size, l.reading.Calendar, request.Units, make([]choreColumn, len(request.Columns)), request.Filters, request.Keys}
	for i, column := range request.Columns {
		plan.Columns[i] = choreColumn{column.Path, column.Constant, column.RowIndex, column.FirstIndex}
	}
	return &delegating{fileReader: r, local: local, recipe: plan, counters: options.Counters}
}

func termsOf(filters []pushdown.Expr) int {
	terms := len(filters)
	for i := 0; i < len(filters) && terms <= choreConstants; i++ {
		terms += termsOf(filters[i].Args)
	}
	return terms
}

func (d *delegating) Delegate(do func(pushdown.Chore) (pushdown.Report, error)) { d.do = do }

// Next reads again after a chore that failed, so the error is this process's own.
func (d *delegating) Next() (_ arrow.RecordBatch, err error) {
	if do := d.do; do != nil {
		d.do = nil
		d.done, err = do(pushdown.Chore{File: d.local.Descriptor(), Recipe: d.recipe})
		d.rows.skip(d.done.Passed)
		d.local.Count(int(d.done.Metrics[pushdown.BytesRead]))
		for metric, count := range d.done.Metrics {
			if metric != pushdown.BytesRead {
				d.counters.Add(metric, count)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if d.done.Complete {
		return nil, io.EOF
	}
	return d.fileReader.Next()
}

// skip leaves out so many of the rows that the reader's groups store. It comes before any Next.
func (r *reader) skip(rows int64) {
	for ; len(r.groups) > 0 && rows > 0 && rows >= r.footer.Units()[r.groups[0]].Rows; r.groups = r.groups[1:] {
		rows -= r.footer.Units()[r.groups[0]].Rows
	}
	r.skipped = rows
}

// ChoreReader gives a chore's rows.
type ChoreReader struct{ *reader }

// Passed is the [pushdown.Report]'s, as of the last batch.
func (c *ChoreReader) Passed() int64 { return c.passed + c.group.next }

// Chores does what readers in another process delegate.
type Chores struct {
	footers *cache.Cache[uint64, *meta.Footer]
}

// NewChores starts with no footer.
func NewChores() Chores { return Chores{cache.New[uint64, *meta.Footer](choreFooters)} }

// Open reads a chore's rows in a scan's columns, through a screen if there is one. The caller closes the file.
func (c Chores) Open(ctx context.Context, chore pushdown.Chore, schema *arrow.Schema, screen pushdown.Screen, options pushdown.ReadOptions) (_ *ChoreReader, err error) {
	plan, file := chore.Recipe.(recipe), countedFile{chore.File, options.Counters}
	parsed, known := c.footers.Get(plan.Footer)
	if !known {
		if parsed, err = meta.ReadFooter(chore.File, plan.Size); err != nil {
			return nil, err
		}
		c.footers.Put(plan.Footer, parsed, parsed.Size())
	}
	request := format.Request{Units: plan.Units, Filters: plan.Filters, Keys: plan.Keys}
	for i, column := range plan.Columns {
		request.Columns = append(request.Columns, format.Column{
			Path: column.Path, Field: schema.Field(i), Constant: column.Constant, RowIndex: column.RowIndex, FirstIndex: column.FirstIndex,
		})
	}
	rows, err := newReader(ctx, file, parsed.With(meta.Reading{Calendar: plan.Calendar}), request, options)
	if err != nil {
		return nil, err
	}
	rows.screen.Screen = screen
	return &ChoreReader{rows}, nil
}

type countedFile struct {
	file     *os.File
	counters *pushdown.Counters
}

func (f countedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(buffer, offset)
	f.counters.Add(pushdown.BytesRead, int64(n))
	return n, err
}
