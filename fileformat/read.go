package fileformat

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// splitReader reads a split's parts in turn, with one file open at a time.
type splitReader struct {
	*scan
	ctx     context.Context
	options pushdown.ReadOptions
	parts   []part
	current *partReader
	rows    int64     // returned so far
	partial *partials // nil unless the scan aggregates
	err     error     // what ended the read
}

// partReader decodes row groups of one file.
type partReader struct {
	fileScan
	object storage.Object
	file   *openFile
	rows   pushdown.Reader
}

func (s *scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	var data splitData
	if err := json.Unmarshal(split.Data, &data); err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "a split of table %q is malformed: %w", s.table.Name().Table, err)
	}
	if data.Evaluated < len(s.evaluated) {
		return nil, pushdown.Errorf(pushdown.Internal,
			"the partition filter %s came after the splits were listed, when only simple ones can", s.evaluated[max(0, data.Evaluated)])
	}
	for i, column := range s.columns {
		if s.aggregate == nil && s.schema.Field(i).Type.ID() == arrow.NULL {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition,
				"table %q no longer has the column %q; run the query again", s.table.Name().Table, column.String())
		}
	}
	reader := &splitReader{scan: s, ctx: ctx, options: options, parts: data.Parts}
	if s.aggregate != nil {
		reader.options.Dictionaries = false
		reader.partial = newPartials(s, options.Allocator)
	}
	return reader, nil
}

func (r *splitReader) Next() (batch arrow.RecordBatch, err error) {
	for batch == nil && r.err == nil {
		if batch, r.err = guarded(r.step); r.err != nil && r.err != io.EOF { //nolint:errorlint // only a bare EOF means complete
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

// begin answers what it can of a part from the footer, and opens the rest.
func (r *splitReader) begin(next part) error {
	object := next.object()
	values, err := r.table.layout.Values(object.Path)
	if err != nil {
		return err
	}
	pending, possible := r.remaining(values)
	if !possible {
		return nil
	}
	read, err := r.fittingFooter(r.ctx, object, r.options.Counters)
	if err != nil {
		return err
	}
	r.countFile(r.options.Counters, object.Path)
	f, groups := fileScan{r.scan, object.Path, read, values, pending}, next.rowGroups(read)
	if next.Groups == nil {
		r.options.Counters.Add(pushdown.RowGroupsTotal, int64(len(groups)))
	}
	groups = slices.DeleteFunc(groups, func(group int) bool { return !f.wants(group) || r.partial.answer(f, group) })
	if len(groups) == 0 {
		return r.source.conclude(r.ctx, object, nil)
	}
	return r.openPart(f, object, groups)
}

func (r *splitReader) openPart(f fileScan, object storage.Object, groups []int) (err error) {
	request := parquet.Request{RowGroups: groups, Columns: f.requested(), Filters: f.pending}
	if r.limit > 0 {
		request.Limit = r.limit - r.rows
	}
	file, err := r.source.open(r.ctx, object, r.options.Counters)
	if err != nil {
		return err
	}
	r.current = &partReader{fileScan: f, object: object, file: file}
	rows, err := parquet.NewReader(r.ctx, file, f.footer.Footer, request, r.options)
	if err != nil {
		return r.source.conclude(r.ctx, object, err)
	}
	r.current.rows = rows
	return nil
}

// requested returns the columns to ask the file's reader for.
func (f fileScan) requested() []parquet.Column {
	if f.aggregate != nil {
		return f.aggregateInputs()
	}
	paths := f.outputs()
	columns := make([]parquet.Column, len(paths))
	for i, path := range paths {
		columns[i] = parquet.Column{Path: path, Field: f.schema.Field(i)}
		if key := f.table.keyOf(path); key >= 0 {
			columns[i].Constant = &f.values[key]
		}
	}
	return columns
}

func (r *splitReader) read() (arrow.RecordBatch, error) {
	current := r.current
	batch, err := current.rows.Next()
	if err != nil {
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a short read
			err = nil
		}
		return nil, errors.Join(r.source.conclude(r.ctx, current.object, err), r.closePart())
	}
	r.rows += batch.NumRows()
	if r.partial == nil {
		return batch, nil
	}
	defer batch.Release()
	return r.partial.fromRows(current.fileScan, batch), nil
}

func (r *splitReader) closePart() error {
	current := r.current
	if current == nil {
		return nil
	}
	r.current = nil
	defer current.file.close()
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
