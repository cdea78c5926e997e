package query

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// The table functions that read a stream, and the columns that follow adds.
const (
	readBatchFunction = "read_batch"
	followFunction    = "follow"
	epochColumn       = "_epoch"
	closedColumn      = "_closed"
)

// NoBatch asks for a stream's query over no rows.
const NoBatch = -1

// Streams answers read_batch and follow.
type Streams interface {
	// Batch returns a stream's query and one batch of its input.
	Batch(ctx context.Context, who auth.Principal, name string, id int64) (StreamQuery, pushdown.Table, error)
	// Follow sends a stream's epochs until ctx ends or to fails.
	Follow(ctx context.Context, who auth.Principal, name string, to *Following) error
	// Delivered reports how one endpoint that read a batch ended.
	Delivered(read BatchRead, rows int64, err error)
}

// ServeStreams must be called, if at all, before the first query.
func (s *Service) ServeStreams(streams Streams) { s.streams = streams }

// StreamQuery is a query, and the table in it of which it sees only new rows.
type StreamQuery struct {
	SQL    string        `json:"sql"`
	From   catalog.Place `json:"from"`
	Source TableRef      `json:"source"`
	// Views are digests of the views that it used when it was checked. If Pinned, it
	// may use no others: whoever can replace a view would otherwise choose what is
	// read, with the owner's grants, into a table that they may see.
	Views  []string `json:"views,omitempty"`
	Pinned bool     `json:"pinned,omitempty"`
}

// useView notes a view of the query, or refuses one that its stream does not know.
func (q *boundQuery) useView(view catalog.View, space namespace) error {
	view.Columns = nil
	encoded, err := json.Marshal(view)
	digest := fmt.Sprintf("%x", sha256.Sum256(encoded))
	if use := space.stream; use != nil && use.query.Pinned && !slices.Contains(use.query.Views, digest) {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"view %s is new or has changed; read it, and then go on with ALTER STREAM … SET (views = 'accept')", strings.Join(view.FullName(), "."))
	}
	q.viewDigests = append(q.viewDigests, digest)
	return err
}

// TableRef finds a table again, by its full name or else by its definition.
type TableRef struct {
	Name       []string             `json:"name"`
	Definition *pushdown.Definition `json:"definition,omitempty"`
}

func refOf(entry catalog.Entry) TableRef { return TableRef{entry.FullName(), entry.Definition} }

func (r TableRef) String() string { return strings.Join(r.Name, ".") }

// identity is the same for all ways to name a table.
func (r TableRef) identity() string {
	if r.Definition != nil {
		return fmt.Sprintf("%q %q", r.Name[0], *r.Definition)
	}
	return nameKey(r.Name)
}

// Resolve returns the table as it is now.
func (r TableRef) Resolve(ctx context.Context, tables *catalog.Catalog, who auth.Principal) (catalog.Entry, error) {
	if r.Definition != nil {
		return tables.DefineIn(ctx, who, r.Name[0], *r.Definition)
	}
	return tables.Resolve(ctx, who, catalog.Place{}, r.Name...)
}

// BatchRead is one endpoint's reading of one batch.
type BatchRead struct {
	Stream   string `json:"stream"`
	Batch    int64  `json:"batch"`
	Query    string `json:"-"`
	Endpoint int    `json:"-"`
}

// streamUse is one call of read_batch or follow in a query.
type streamUse struct {
	name  string
	query StreamQuery
	// input stands in for the query's source, as the shadow once that is found.
	input  pushdown.Table
	shadow *boundTable
	// epoch marks the rows of follow. With closing, it gives just the row that
	// closes that epoch.
	epoch            int64
	markers, closing bool
}

func isStreamCall(table node) bool {
	name := table.child("function").function()
	return table.kind() == "TABLE_FUNCTION" && (name == readBatchFunction || name == followFunction)
}

// inlineStreamCall returns SQL for a call of read_batch or follow.
func (q *boundQuery) inlineStreamCall(call node, space namespace) (string, error) {
	const usage = "write read_batch('stream', 7), follow('stream') or follow('stream', markers = true)"
	arguments := call.nodes("arguments")
	switch {
	case q.service.streams == nil:
		return "", pushdown.Errorf(pushdown.Unimplemented, "this gateway has no streams")
	case space.stream != nil || q.request.definesStream:
		return "", pushdown.Errorf(pushdown.InvalidArgument, "a stream's query cannot read another stream; run that one INTO a table, and read the table")
	case len(arguments) == 0 || len(arguments) > 2 || len(arguments) == 1 && call.function() == readBatchFunction:
		return "", pushdown.Errorf(pushdown.InvalidArgument, usage)
	}
	names, ok := optionTexts(arguments[0].child("expression"))
	if name := arguments[0].child("expression"); isParameter(name) {
		return "", unnamedStream{arguments[len(arguments)-1].child("expression").text("identifier"), name.text("identifier")}
	} else if !ok || len(names) != 1 {
		return "", pushdown.Errorf(pushdown.InvalidArgument, usage)
	}
	if call.function() == readBatchFunction {
		return q.inlineBatch(names[0], arguments[1].child("expression"), space)
	}
	use := &streamUse{name: names[0]}
	if len(arguments) == 2 {
		name, value := namedArgument(arguments[1])
		texts, _ := optionTexts(value)
		var err error
		if use.markers, err = strconv.ParseBool(strings.Join(texts, ",")); err != nil || name != "markers" {
			return "", pushdown.Errorf(pushdown.InvalidArgument, usage)
		}
	}
	return q.inlineFollow(use, space)
}

// unnamedStream says that a stream's name is a parameter without a value yet. It
// holds the parameters that stand for the batch and the name.
type unnamedStream struct{ batch, name string }

func (unnamedStream) Error() string { return "the stream's name is a parameter, and none is bound" }

func (u unnamedStream) Unwrap() error {
	return pushdown.Errorf(pushdown.InvalidArgument, "%s", u.Error())
}

// describeUnnamed describes a query whose columns depend on a parameter. Until
// that is bound it promises one column of NULLs, as no columns would mean an update.
func (s *Service) describeUnnamed(ctx context.Context, request Request, unnamed unnamedStream) (Description, error) {
	parsed, err := (&boundQuery{ctx: ctx, service: s, request: request}).reparse(request.SQL)
	if err != nil {
		return Description{}, err
	}
	positions := parameterPositions(parsed)
	parameters, columns := slices.Repeat([]arrow.Field{textType.Field("")}, len(positions)), []arrow.Field{textType.Field("unknown")}
	if position, ok := positions[unnamed.batch]; ok && unnamed.batch != unnamed.name && position < len(parameters) {
		parameters[position] = bigIntType.Field("")
	}
	if request.hasParameters() {
		_, columns, err = s.bindRow(ctx, request, 0)
	}
	return Description{resultSchema(columns, request.Settings), parameterSchema(parameters, request.Settings)}, err
}

func (q *boundQuery) inlineBatch(name string, number node, space namespace) (sql string, err error) {
	id, keepParameter := int64(NoBatch), ""
	if isParameter(number) {
		keepParameter = " LIMIT CAST($" + number.text("identifier") + " AS BIGINT)"
	} else if texts, ok := optionTexts(number); ok || !q.hasNullArguments {
		if id, err = strconv.ParseInt(strings.Join(texts, ","), 10, 64); err != nil || id < 0 {
			return "", pushdown.Errorf(pushdown.InvalidArgument, "read_batch needs the batch_id that begin_batch returned, as a constant or a parameter")
		}
	}
	use := &streamUse{name: name}
	if use.query, use.input, err = q.service.streams.Batch(q.ctx, q.request.Principal, name, id); err != nil {
		return "", err
	}
	q.batches = append(q.batches, BatchRead{Stream: name, Batch: id})
	if sql, err = q.inlineStream(use, space); keepParameter != "" {
		sql = "FROM (" + sql + ")" + keepParameter
	}
	return sql, err
}

func (q *boundQuery) inlineFollow(use *streamUse, space namespace) (sql string, err error) {
	if q.follows != nil {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "a query can follow only one stream, once")
	}
	if epoch := q.request.epoch; epoch != nil {
		use.query, use.input, use.epoch, use.closing = epoch.query, epoch.input, epoch.epoch, epoch.closing
	} else if use.query, use.input, err = q.service.streams.Batch(q.ctx, q.request.Principal, use.name, NoBatch); err != nil {
		return "", err
	}
	q.follows = use
	sql, err = q.inlineStream(use, space)
	marks := fmt.Sprintf("CAST(%d AS BIGINT) AS %s", use.epoch, epochColumn)
	if use.markers {
		marks += fmt.Sprintf(", %t AS %s", use.closing, closedColumn)
	}
	if use.closing {
		return "SELECT arrived.*, " + marks + " FROM (SELECT 1) LEFT JOIN (FROM (" + sql + ") LIMIT 0) AS arrived ON true", err
	}
	return "SELECT *, " + marks + " FROM (" + sql + ")", err
}

// inlineStream returns a stream's SQL over its input. It is checked again, since
// a view in it may have been replaced.
func (q *boundQuery) inlineStream(use *streamUse, outer namespace) (string, error) {
	t, err := q.reparse(use.query.SQL)
	if err == nil {
		err = q.expand(&t, namespace{q.service.catalog, use.query.From, append(slices.Clip(outer.within), "stream "+use.name), use})
	}
	if err == nil {
		err = (&flow{query: q, input: use.shadow}).check(t.root(), use.query.Source)
	}
	if err != nil {
		return "", fmt.Errorf("in stream %s: %w", use.name, engine.WithoutSQL(err))
	}
	return t.sql + "\n", nil
}

// shadowOf gives the stream's source a shadow of its own, as the query around
// may read the whole table too.
func (q *boundQuery) shadowOf(use *streamUse, entry catalog.Entry) (_ []string, err error) {
	if use.shadow == nil {
		if entry, err = q.service.catalog.Holding(q.ctx, entry, use.input); err != nil {
			return nil, err
		}
		name := entry.FullName()
		use.shadow = q.newShadow(entry, "", append(name[:2:2], q.unique(name[2])))
	}
	return use.shadow.name, nil
}

// CheckStream makes sure that a query can run batch by batch, and finds the table
// that it streams: the one named, or else the first in FROM that can be.
func (s *Service) CheckStream(ctx context.Context, request Request, source string) (_ StreamQuery, err error) {
	defer pushdown.Recover(&err)
	request.Views, request.definesStream = nil, true
	q, _, err := s.bindRow(ctx, request, 0)
	if err != nil {
		return StreamQuery{}, err
	}
	isWanted := func(table *boundTable) bool {
		name := table.FullName()
		return source == "" || slices.ContainsFunc([][]string{name, name[1:], name[2:], {name[0], name[2]}}, func(parts []string) bool {
			return pushdown.SameName(strings.Join(parts, "."), source)
		})
	}
	for _, table := range q.tablesInOrder(q.tree.root(), nil) {
		if _, ok := table.Unguarded.(pushdown.Streamer); ok && isWanted(table) {
			stream, f := StreamQuery{SQL: request.SQL, From: q.place, Source: refOf(table.Entry), Views: q.viewDigests}, flow{query: q, input: table}
			if err := f.check(q.tree.root(), stream.Source); err != nil {
				return stream, err
			}
			return stream, f.checkCorrelated(stream.Source)
		}
	}
	if source != "" {
		return StreamQuery{}, pushdown.Errorf(pushdown.InvalidArgument, "source = %q names no file table or Kafka topic in the query", source)
	}
	return StreamQuery{}, pushdown.Errorf(pushdown.InvalidArgument, "a stream reads the new rows of a file table or a Kafka topic, and this query has neither")
}
