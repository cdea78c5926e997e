package bind

import (
	"context"
	"fmt"
	"strconv"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// The table functions that read a stream, and the columns that follow adds.
const (
	readBatchFunction = "read_batch"
	followFunction    = "follow"
	EpochColumn       = "_epoch"
	ClosedColumn      = "_closed"
)

// NoBatch asks for a stream's query over no rows.
const NoBatch = -1

// Streams is to read_batch and follow what the catalog is to a table's name.
type Streams interface {
	// Batch returns a stream's query and one batch of its input.
	Batch(ctx context.Context, who auth.Principal, name string, id int64) (StreamQuery, pushdown.Table, error)
	// Delivered reports how one endpoint that read a batch ended.
	Delivered(read plan.BatchRead, rows int64, err error)
}

// StreamQuery is a query, and the table in it of which it sees only new rows.
type StreamQuery struct {
	SQL    string        `json:"sql"`
	From   catalog.Place `json:"from"`
	Source plan.TableRef `json:"source"`
	// Views are digests of the views that it used when it was checked. If Pinned, it
	// may use no others: whoever can replace a view would otherwise choose what is
	// read, with the owner's grants, into a table that they may see.
	Views  []string `json:"views,omitempty"`
	Pinned bool     `json:"pinned,omitempty"`
}

// Epoch is a stream's query, and some new rows that stand in for its source.
type Epoch struct {
	Query  StreamQuery
	Input  pushdown.Table
	Number int64
	// Closing asks for just the row that closes the epoch.
	Closing bool
}

// streamUse is one call of read_batch or follow in a query.
type streamUse struct {
	Epoch
	name    string
	markers bool
	// table is Input, once the source has been found in the stream's query.
	table *Table
}

// unnamedStream says that a stream's name is a parameter without a value yet. It
// holds the parameter that stands for the batch, if one does.
type unnamedStream struct {
	error
	batch string
}

func (u unnamedStream) Unwrap() error { return u.error }

var (
	errStreamUsage  = pushdown.Errorf(pushdown.InvalidArgument, "write read_batch('stream', 7), follow('stream') or follow('stream', markers = true)")
	errNestedStream = pushdown.Errorf(pushdown.InvalidArgument, "a stream's query cannot read another stream; run that one INTO a table, and read the table")
)

// inlineStreamCall returns SQL for a call of read_batch or follow.
func (r resolver) inlineStreamCall(call *sqltree.Call) (string, error) {
	arguments := call.Values()
	switch {
	case r.query.Streams == nil:
		return "", pushdown.Errorf(pushdown.Unimplemented, "this gateway has no streams")
	case r.stream != nil:
		return "", errNestedStream
	case len(arguments) == 0 || len(arguments) > 2 || len(arguments) == 1 && call.Name() == readBatchFunction:
		return "", errStreamUsage
	}
	if name, ok := arguments[0].(*sqltree.Parameter); ok {
		unnamed := unnamedStream{error: pushdown.Errorf(pushdown.InvalidArgument, "the stream's name is a parameter, and none is bound")}
		if batch, ok := arguments[len(arguments)-1].(*sqltree.Parameter); ok && batch.Name != name.Name {
			unnamed.batch = batch.Name
		}
		return "", unnamed
	}
	names, ok := optionOf(arguments[0])
	if !ok || len(names.texts) != 1 {
		return "", errStreamUsage
	}
	use := &streamUse{name: names.texts[0]}
	if call.Name() == readBatchFunction {
		return r.inlineBatch(use, arguments[1])
	}
	if len(arguments) == 2 {
		name, value := namedArgument(call.Arguments[1])
		given, _ := optionOf(value)
		var err error
		if use.markers, err = strconv.ParseBool(given.text(name)); err != nil || name != "markers" {
			return "", errStreamUsage
		}
	}
	return r.inlineFollow(use)
}

func (r resolver) inlineBatch(use *streamUse, number sqltree.Node) (sql string, err error) {
	q, id, keepParameter := r.query, int64(NoBatch), ""
	nullsStandIn := r.arguments != nil && r.arguments.batch == nil
	if parameter, ok := number.(*sqltree.Parameter); ok {
		keepParameter = " LIMIT CAST($" + parameter.Name + " AS BIGINT)"
	} else if given, ok := optionOf(number); ok || !nullsStandIn {
		if id, err = strconv.ParseInt(given.text(""), 10, 64); err != nil || id < 0 {
			return "", pushdown.Errorf(pushdown.InvalidArgument, "read_batch needs the batch_id that begin_batch returned, as a constant or a parameter")
		}
	}
	if use.Query, use.Input, err = q.Streams.Batch(r.ctx, q.Principal, use.name, id); err != nil {
		return "", err
	}
	q.Batches = append(q.Batches, plan.BatchRead{Stream: use.name, Batch: id})
	if sql, err = r.inlineStream(use); keepParameter != "" {
		sql = "FROM (" + sql + ")" + keepParameter
	}
	return sql, err
}

func (r resolver) inlineFollow(use *streamUse) (sql string, err error) {
	q := r.query
	if q.follows != nil {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "a query can follow only one stream, once")
	}
	if q.Epoch != nil {
		use.Epoch = *q.Epoch
	} else if use.Query, use.Input, err = q.Streams.Batch(r.ctx, q.Principal, use.name, NoBatch); err != nil {
		return "", err
	}
	q.follows = use
	sql, err = r.inlineStream(use)
	marks := fmt.Sprintf("CAST(%d AS BIGINT) AS %s", use.Number, EpochColumn)
	if use.markers {
		marks += fmt.Sprintf(", %t AS %s", use.Closing, ClosedColumn)
	}
	if use.Closing {
		return "SELECT arrived.*, " + marks + " FROM (SELECT 1) LEFT JOIN (FROM (" + sql + ") LIMIT 0) AS arrived ON true", err
	}
	return "SELECT *, " + marks + " FROM (" + sql + ")", err
}

// inlineStream returns a stream's SQL over its input. It is checked again, since
// a view in it may have been replaced.
func (r resolver) inlineStream(use *streamUse) (string, error) {
	r.catalog, r.stream = r.lasting, use
	t, err := r.expandInner("stream "+use.name, use.Query.From, use.Query.SQL)
	if err == nil {
		err = refusal(r.query.trace(r.query.lift(t), use.table), use.Query.Source)
	}
	if err != nil {
		return "", fmt.Errorf("in stream %s: %w", use.name, engine.WithoutSQL(err))
	}
	return t.SQL + "\n", nil
}

// streamShadow gives the stream's source a shadow of its own, as the query around
// may read the whole table too.
func (r resolver) streamShadow(entry catalog.Entry) (_ *Table, err error) {
	if r.stream.table == nil {
		if entry, err = r.lasting.Holding(r.ctx, entry, r.stream.Input); err != nil {
			return nil, err
		}
		name := entry.FullName()
		r.stream.table = r.query.addTable(entry, "", append(name[:2:2], r.unique(name[2])))
	}
	return r.stream.table, nil
}
