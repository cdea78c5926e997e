package output

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/gateway/console/cells"
)

// jsonEncoder writes an object on each line. As an array, the output is not
// valid JSON until the result is complete.
type jsonEncoder struct {
	out     io.Writer
	keys    [][]byte
	asArray bool
	started bool
	line    []byte
}

func newJSON(out io.Writer, schema *arrow.Schema, asArray bool) encoder {
	return &jsonEncoder{out: out, keys: cells.ObjectKeys(schema.Fields()), asArray: asArray}
}

func (j *jsonEncoder) Write(batch arrow.RecordBatch) error {
	columns := cells.Of(batch)
	for row := range int(batch.NumRows()) {
		j.line = j.line[:0]
		if j.asArray && j.started {
			j.line = append(j.line, ",\n"...)
		} else if j.asArray {
			j.line = append(j.line, "[\n"...)
		}
		j.started = true
		j.line = cells.AppendObject(j.line, j.keys, columns, row)
		if !j.asArray {
			j.line = append(j.line, '\n')
		}
		if _, err := j.out.Write(j.line); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonEncoder) Close() error {
	if !j.asArray {
		return nil
	}
	end := "[]\n"
	if j.started {
		end = "\n]\n"
	}
	_, err := io.WriteString(j.out, end)
	return err
}
