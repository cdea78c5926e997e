package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// splitReader reads a split's parts in turn, with one file open at a time.
type splitReader struct {
	*Scan
	ctx      context.Context
	options  pushdown.ReadOptions
	paths    []pushdown.Path // the scan's outputs
	whole    bool            // one of them is all of _metadata
	parts    []part
	values   []pushdown.Value
	current  *fileScan            // the part that is being read, if any
	file     pushdown.Reader      // its rows, once it is open
	rows     int64                // returned so far
	partials *array.RecordBuilder // nil unless the scan aggregates
	placed   bool                 // a last column has each row's place in its file
	only     []int64              // if set, the places of the rows to read
	err      error                // what ended the read
	delegate func(pushdown.Chore) (pushdown.Report, error)
}

// Open implements [pushdown.Scan].
func (s *Scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	data, err := s.decodeSplit(split.Data)
	if err != nil {
		return nil, err
	}
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	if data.Ranked != nil {
		return s.openLate(ctx, data.Ranked, options)
	}
	return s.newReader(ctx, data, options), nil
}

func (s *Scan) decodeSplit(encoded json.RawMessage) (data splitData, err error) {
	if err := json.Unmarshal(encoded, &data); err != nil {
		return data, pushdown.Errorf(pushdown.InvalidArgument, "a split of table %q is malformed: %w", s.table.Name().Table, err)
	}
	return data, s.checkSplit(data)
}

func (s *Scan) newReader(ctx context.Context, data splitData, options pushdown.ReadOptions) *splitReader {
	reader := &splitReader{Scan: s, ctx: ctx, options: options, paths: s.outputs(), parts: data.Parts, values: data.Values}
	reader.whole = slices.ContainsFunc(reader.paths, s.table.isWholeMetadata)
	if s.aggregate != nil || reader.whole {
		reader.options.Dictionaries = false
	}
	if s.aggregate != nil {
		reader.partials = array.NewRecordBuilder(options.Allocator, s.schema)
		for _, row := range data.Answers {
			reader.addPartial(row)
		}
	}
	return reader
}

// checkSplit fails if the table or the scan is no longer what listed a split.
func (s *Scan) checkSplit(data splitData) error {
	if data.Evaluated < len(s.evaluated) {
		return pushdown.Errorf(pushdown.Internal,
			"the partition filter %s came after the splits were listed, when only simple ones can", s.evaluated[max(0, data.Evaluated)])
	}
	for i, column := range s.columns {
		if s.aggregate == nil && s.schema.Field(i).Type.ID() == arrow.NULL {
			return pushdown.Errorf(pushdown.FailedPrecondition,
				"table %q no longer has the column %q; run the query again", s.table.Name().Table, column.String())
		}
	}
	fits := func(value pushdown.Value, column partitioning.Column) bool { return value.Type == column.Type }
	switch {
	case len(data.Parts) == 0:
	case !slices.EqualFunc(data.Values, s.table.Given.Keys, fits):
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"file %q does not fit the table's partition columns as they are now; run the query again", data.Parts[0].Object().Path)
	case data.Parts[0].Modified == nil && s.usesModified():
		return pushdown.Errorf(pushdown.Internal, "a filter on %s came after the splits were listed", modifiedName)
	}
	return nil
}

func (r *splitReader) Next() (batch arrow.RecordBatch, err error) {
	for batch == nil && r.err == nil {
		if batch, r.err = pushdown.Recovering(r.step); r.err != nil && r.err != io.EOF { //nolint:errorlint // only a bare EOF means complete
			r.err = r.table.Failed(r.ctx, r.err)
		}
	}
	return batch, r.err
}

// step does a little work, which may give a batch.
func (r *splitReader) step() (arrow.RecordBatch, error) {
	done := r.current == nil && (len(r.parts) == 0 || r.limit > 0 && r.rows >= r.limit)
	switch {
	case r.ctx.Err() != nil:
		return nil, r.ctx.Err()
	case r.partials != nil && (r.partials.Field(0).Len() >= pushdown.BatchRows || done && r.partials.Field(0).Len() > 0):
		return r.partials.NewRecordBatch(), nil
	case done:
		return nil, io.EOF
	case r.current != nil:
		return r.read()
	}
	next := r.parts[0]
	r.parts = r.parts[1:]
	return nil, r.begin(next)
}

// begin opens a part, unless filters that came after planning rule it out.
func (r *splitReader) begin(next part) (err error) {
	f := fileScan{Scan: r.Scan, object: new(next.Object()), values: r.values, residual: r.filters}
	if f.statistics = r.table.Snapshot.Statistics(f.object.Path); !f.admit() {
		return nil
	}
	if f.statistics.HasDeletes() {
		return pushdown.Errorf(pushdown.Unimplemented, "file %q has deleted rows, and reading such files is not supported", f.object.Path)
	}
	f.count(r.options.Counters, true)
	request := format.Request{Columns: f.requested(r.paths), Filters: f.residual, Keys: r.keys}
	request.Star, request.Found = r.star, func(finding string) { r.table.Tracker.RecordNote(*f.object, finding) }
	if r.limit > 0 {
		request.Limit = r.limit - r.rows
	}
	r.current = &f
	if r.table.HasFooters() {
		read, err := r.footerOf(r.ctx, *f.object, r.options.Counters)
		if err != nil {
			return err
		}
		f.units, request.Footer = read.Footer, read.Footer
		if request.Units, request.Filters = r.choose(f, next); len(request.Units) == 0 {
			return r.conclude(nil)
		}
	}
	if r.placed {
		request.Columns = append(request.Columns, format.Column{Field: addressField, RowIndex: true})
	} else if r.only != nil {
		request.Filters, request.Rows, request.Limit = nil, r.only, int64(len(r.only))
	}
	request.Filters = slices.DeleteFunc(slices.Clone(request.Filters), func(filter pushdown.Expr) bool {
		return r.table.Layout.Fit(filter) == pushdown.Declined
	})
	if r.file, err = r.table.Layout.Open(r.ctx, r.table.Store.File(*f.object, r.options.Counters), request, r.options); err != nil {
		return r.conclude(err)
	}
	if delegator, ok := r.file.(pushdown.Delegator); ok {
		delegator.Delegate(r.delegate)
	}
	return nil
}

// Delegate implements [pushdown.Delegator], for the scans that give a file's rows as they are.
func (r *splitReader) Delegate(do func(pushdown.Chore) (pushdown.Report, error)) {
	if r.partials == nil && !r.whole && r.limit == 0 {
		r.delegate = do
	}
}

// choose returns the row groups of a part to read, and their filters.
func (r *splitReader) choose(f fileScan, next part) (groups []int, filters []pushdown.Expr) {
	if groups = next.rowGroups(f.units); next.Groups == nil {
		r.options.Counters.Add(pushdown.RowGroupsTotal, int64(len(groups)))
	}
	if slices.ContainsFunc(groups, func(group int) bool { return group < 0 || group >= len(f.units.Units()) }) {
		return groups, nil // for the file's reader to refuse
	}
	return slices.DeleteFunc(groups, func(group int) bool {
		if !f.wants(group) {
			return true
		}
		keys := f.lacksKeys(group)
		if keys != nil {
			r.options.Counters.Add(keys.Dropped, f.units.Units()[group].Rows)
		}
		return keys != nil
	}), f.residual
}

// count notes that a file, or its footer, served the query. Spelling its partition
// costs more than a small file's footer, so that is left out where it was just counted.
func (f fileScan) count(counters *pushdown.Counters, partitionToo bool) {
	if counters.AddOnce(pushdown.FilesRead, f.object.Path); counters != nil && partitionToo {
		counters.AddOnce(partitionsRead, fmt.Sprint(f.values))
	}
}

// conclude ends the current part.
func (r *splitReader) conclude(err error) error {
	file := *r.current.object
	return errors.Join(r.explainMisfit(r.ctx, file, r.table.Store.Conclude(r.ctx, file, err)), r.closePart())
}

func (r *splitReader) read() (arrow.RecordBatch, error) {
	batch, err := r.file.Next()
	if err != nil {
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a short read
			err = nil
		}
		return nil, r.conclude(err)
	}
	r.rows += batch.NumRows()
	if r.partials == nil && !r.whole {
		return batch, nil
	}
	defer batch.Release()
	if r.whole {
		return r.regroup(batch), nil
	}
	return r.fromRows(*r.current, batch), nil
}

func (r *splitReader) closePart() error {
	file := r.file
	if r.current, r.file = nil, nil; file == nil {
		return nil
	}
	return file.Close()
}

func (r *splitReader) Close() error {
	if r.partials != nil {
		r.partials.Release()
		r.partials = nil
	}
	r.err = pushdown.Errorf(pushdown.Canceled, "the read was closed")
	return r.closePart()
}
