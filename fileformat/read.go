package fileformat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/parquet"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// splitReader reads a split's parts in turn, with one file open at a time.
type splitReader struct {
	*scan
	ctx     context.Context
	options pushdown.ReadOptions
	paths   []pushdown.Path // the scan's outputs
	whole   bool            // one of them is all of _metadata
	parts   []part
	values  []pushdown.Value
	current *partReader
	rows    int64     // returned so far
	partial *partials // nil unless the scan aggregates
	err     error     // what ended the read
}

// partReader reads one file, or some of its row groups.
type partReader struct {
	fileScan
	file *openFile // nil for text, whose reader opens it
	rows pushdown.Reader
}

func (s *scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	var data splitData
	if err := json.Unmarshal(split.Data, &data); err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "a split of table %q is malformed: %w", s.table.Name().Table, err)
	}
	if err := s.checkSplit(data); err != nil {
		return nil, err
	}
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	reader := &splitReader{scan: s, ctx: ctx, options: options, paths: s.outputs(), parts: data.Parts, values: data.Values}
	reader.whole = slices.ContainsFunc(reader.paths, s.table.isWholeMetadata)
	if s.aggregate != nil || reader.whole {
		reader.options.Dictionaries = false
	}
	if s.aggregate != nil {
		reader.partial = newPartials(s, options.Allocator)
		for _, row := range data.Answers {
			reader.partial.add(row)
		}
	}
	return reader, nil
}

// checkSplit fails if the table or the scan is no longer what listed a split.
func (s *scan) checkSplit(data splitData) error {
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
	case !slices.EqualFunc(data.Values, s.table.layout.Columns, fits):
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"file %q does not fit the table's partition columns as they are now; run the query again", data.Parts[0].object().Path)
	case data.Parts[0].Modified == nil && s.usesModified():
		return pushdown.Errorf(pushdown.Internal, "a filter on %s came after the splits were listed", modifiedName)
	}
	return nil
}

func (r *splitReader) Next() (batch arrow.RecordBatch, err error) {
	for batch == nil && r.err == nil {
		if batch, r.err = pushdown.Recovering(r.step); r.err != nil && r.err != io.EOF { //nolint:errorlint // only a bare EOF means complete
			r.err = r.table.failed(r.ctx, r.err)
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
	case r.partial != nil && r.partial.due(done):
		return r.partial.take(), nil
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
	f := fileScan{scan: r.scan, object: new(next.object()), values: r.values, pending: r.filters}
	if !f.admit() {
		return nil
	}
	f.count(r.options.Counters)
	request := parquet.Request{Columns: f.requested(r.paths)}
	if r.limit > 0 {
		request.Limit = r.limit - r.rows
	}
	r.current = &partReader{fileScan: f}
	if r.table.isText() {
		if r.current.rows, err = f.readText(r.ctx, request, r.options); err != nil {
			return r.conclude(err)
		}
		return nil
	}
	if f.footer, err = r.fittingFooter(r.ctx, *f.object, r.options.Counters); err != nil {
		return err
	}
	if request.RowGroups, request.Filters = r.choose(f, next); len(request.RowGroups) == 0 {
		return r.conclude(nil)
	}
	if r.current.file, err = r.source.open(r.ctx, *f.object, r.options.Counters); err != nil {
		return err
	}
	rows, err := parquet.NewReader(r.ctx, r.current.file.reader(), f.footer.Footer, request, r.options)
	if err != nil {
		return r.conclude(err)
	}
	r.current.rows = rows
	return nil
}

// choose returns the row groups of a part to read, and their filters.
func (r *splitReader) choose(f fileScan, next part) (groups []int, filters []pushdown.Expr) {
	if groups = next.rowGroups(f.footer); next.Groups == nil {
		r.options.Counters.Add(pushdown.RowGroupsTotal, int64(len(groups)))
	}
	if slices.ContainsFunc(groups, func(group int) bool { return group < 0 || group >= len(f.footer.groups) }) {
		return groups, nil // for the file's reader to refuse
	}
	groups = slices.DeleteFunc(groups, func(group int) bool { return !f.wants(group) })
	if len(groups) == 0 || !slices.ContainsFunc(f.pending, isLongList) {
		return groups, f.pending
	}
	filters = slices.Clone(f.pending)
	for i := range filters {
		filters[i], _ = trimmed(filters[i], f.boundsAcross(groups))
	}
	return groups, filters
}

// count notes that a file, or its footer, served the query.
func (f fileScan) count(counters *pushdown.Counters) {
	if counters != nil {
		counters.AddOnce(pushdown.FilesRead, f.object.Path)
		counters.AddOnce(partitionsRead, fmt.Sprint(f.values))
	}
}

// conclude ends the current part.
func (r *splitReader) conclude(err error) error {
	if err != nil && r.table.isText() { // its reader names the file
		return errors.Join(cmp.Or(r.ctx.Err(), r.source.conclude(r.ctx, *r.current.object, nil), err), r.closePart())
	}
	return errors.Join(r.source.conclude(r.ctx, *r.current.object, err), r.closePart())
}

func (r *splitReader) read() (arrow.RecordBatch, error) {
	current := r.current
	batch, err := current.rows.Next()
	if err != nil {
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a short read
			err = nil
		}
		return nil, r.conclude(err)
	}
	r.rows += batch.NumRows()
	if r.partial == nil && !r.whole {
		return batch, nil
	}
	defer batch.Release()
	if r.whole {
		return r.regroup(batch), nil
	}
	return r.partial.fromRows(current.fileScan, batch), nil
}

func (r *splitReader) closePart() error {
	current := r.current
	if current == nil {
		return nil
	}
	r.current = nil
	if current.file != nil {
		defer current.file.close()
	}
	if current.rows == nil {
		return nil
	}
	return current.rows.Close()
}

func (r *splitReader) Close() error {
	if r.partial != nil {
		r.partial.builder.Release()
		r.partial = nil
	}
	r.err = pushdown.Errorf(pushdown.Canceled, "the read was closed")
	return r.closePart()
}
