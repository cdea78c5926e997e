package text

import (
	"context"
	"errors"
	"io"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// block is a run of whole records, each ending in LF.
type block struct {
	data []byte
	// lines has the line on which each record starts in the file.
	lines []int
	last  bool
	// irregular says that some record is.
	irregular bool
}

// openFile is a file of some format, read block by block. Blocks are filled in
// turn, and may be converted side by side.
type openFile interface {
	newBlock(buffer []byte) *block
	// fill adds the next record if it is a row, or returns io.EOF.
	fill(b *block) error
	sample(ctx context.Context, b *block) (*sample, error)
	convert(ctx context.Context, b *block, out *batcher) error
	close() error
}

func (l *Layout) open(ctx context.Context, file File) (opened openFile, err error) {
	source, err := openStream(ctx, file, l.settings)
	if err != nil {
		return nil, err
	}
	switch l.format {
	case formatText:
		opened, err = openLines(source, l)
	case formatJSON:
		opened, err = openJSON(source, l)
	default:
		opened, err = openCSV(ctx, source, l)
	}
	if err != nil {
		return nil, errors.Join(err, source.close())
	}
	return opened, nil
}

// nextBlock stops at a number of bytes or of rows.
func nextBlock(file openFile, buffer []byte, size, rows int) (*block, error) {
	b := file.newBlock(buffer)
	for len(b.data) < size && len(b.lines) < rows {
		if err := file.fill(b); err != nil {
			if b.last = err == io.EOF; !b.last { //nolint:errorlint // an error that wraps it is not the end
				return nil, err
			}
			break
		}
	}
	return b, nil
}

// visitor is given some rows of cells, and the index in the block of the first.
type visitor func(cells []texts, rows, first int) error

// eachRow makes a visitor of a function for one row.
func eachRow(visit func(cells []texts, row, index int) error) visitor {
	return func(cells []texts, rows, first int) (err error) {
		for row := 0; row < rows && err == nil; row++ {
			err = visit(cells, row, first+row)
		}
		return err
	}
}

// parse calls a table function that gives one row for each record.
func (b *block) parse(ctx context.Context, name, columns string, call func(path string) string, visit visitor) error {
	if len(b.lines) == 0 {
		return nil
	}
	var done int
	var refusal error
	err := engine.Parse(ctx, b.data, columns, call, func(parsed []engine.Texts, rows int) error {
		if done += rows; done <= len(b.lines) {
			cells := make([]texts, len(parsed))
			for i := range parsed {
				cells[i].parsed = &parsed[i]
			}
			refusal = visit(cells, rows, done-rows)
		}
		return refusal
	})
	switch {
	case refusal != nil || ctx.Err() != nil:
		return err
	case err == nil && done != len(b.lines):
		err = pushdown.Errorf(pushdown.Internal, "%d records were parsed as %d rows", len(b.lines), done)
	case err == nil:
		return nil
	}
	return pushdown.Errorf(pushdown.CodeOf(err), "file %q, lines %d to %d: %w", name, b.lines[0], b.lines[len(b.lines)-1], err)
}
