package text

import (
	"context"
	"errors"
	"io"

	"flightgate/fileformat/format"
	"flightgate/internal/textvalue"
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
	// fill adds the next record if it is a row, or returns io.EOF.
	fill(b *block) error
	// sample adds the values of the columns that it is asked about, or of all.
	sample(b *block, to *sample, wants func(key string) bool) error
	convert(b *block, out *batcher) error
	close() error
}

func (l *layout) open(ctx context.Context, file format.File) (opened openFile, err error) {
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
		opened, err = openCSV(source, l)
	}
	if err != nil {
		return nil, errors.Join(err, source.close())
	}
	return opened, nil
}

// nextBlock stops at a number of bytes or of rows.
func nextBlock(file openFile, buffer []byte, size, rows int) (*block, error) {
	b := &block{data: buffer}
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
type visitor func(cells []textvalue.Cells, rows, first int) error

// eachRow makes a visitor of a function for one row.
func eachRow(visit func(cells []textvalue.Cells, row, index int) error) visitor {
	return func(cells []textvalue.Cells, rows, first int) (err error) {
		for row := 0; row < rows && err == nil; row++ {
			err = visit(cells, row, first+row)
		}
		return err
	}
}
