package session

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// rows are the answer to a statement that the session carries out itself.
type rows = [][]pushdown.Value

var (
	textType    = pushdown.Type{Kind: pushdown.Varchar}
	numberType  = pushdown.Type{Kind: pushdown.BigInt}
	instantType = pushdown.Type{Kind: pushdown.TimestampTZ}

	// countSchema is a write's answer on the query path, named as DuckDB's is.
	countSchema = arrow.NewSchema([]arrow.Field{numberType.Field("Count")}, nil)
	// changedSchema is the answer to a statement about settings, views or streams.
	changedSchema = textSchema("name", "value")
)

func textSchema(names ...string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = textType.Field(name)
	}
	return arrow.NewSchema(fields, nil)
}

// exists is the outcome of a CREATE … IF NOT EXISTS that changed nothing.
const exists = "exists"

func changed(name, value string) rows {
	return rows{{pushdown.TextValue(name), pushdown.TextValue(value)}}
}

// dropped answers a DROP that ended with err.
func dropped(name string, ifExists bool, err error) (rows, error) {
	if ifExists && pushdown.CodeOf(err) == pushdown.NotFound {
		return nil, nil
	}
	return changed(name, "dropped"), err
}

// textOrNull shows empty text as NULL.
func textOrNull(text string) pushdown.Value {
	if text == "" {
		return pushdown.NullValue(textType)
	}
	return pushdown.TextValue(text)
}

// countOrNull shows a negative count, which is an unknown one, as NULL.
func countOrNull(count int64) pushdown.Value {
	if count < 0 {
		return pushdown.NullValue(numberType)
	}
	return pushdown.IntValue(numberType, count)
}

func instantOrNull(instant time.Time) pushdown.Value {
	if instant.IsZero() {
		return pushdown.NullValue(instantType)
	}
	return pushdown.IntValue(instantType, instant.UnixMicro())
}
