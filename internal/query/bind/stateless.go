package bind

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// A stream keeps no state, so its query must give the same rows batch by batch as
// it would on the whole table.

func (q *Query) lift(t *sqltree.Tree) *logical.Node {
	return logical.Lift(t.Root, q.Engine.IsAggregate)
}

func (q *Query) trace(root *logical.Node, input *Table) logical.Flow {
	return logical.Trace(root, func(read *logical.Read) bool { return input != nil && q.Table(read.Table) == input })
}

func refusal(flow logical.Flow, source plan.TableRef) error {
	switch {
	case !flow.Reads:
		return pushdown.Errorf(pushdown.InvalidArgument, "the query does not read the rows of %s", source)
	case flow.Obstacle != "":
		return pushdown.Errorf(pushdown.InvalidArgument,
			"%s over the new rows of %s needs state across batches, which a stream does not keep; "+
				"filter, project and join in the stream, and do the rest over read_batch or on a table that it writes INTO", flow.Obstacle, source)
	}
	return nil
}

// checkFlow asks the binder about a flow's doubtful SELECTs, and refuses any obstacle.
// A SELECT that aggregates cannot also give its input's columns.
func (q *Query) checkFlow(ctx context.Context, flow logical.Flow, source plan.TableRef) error {
	for _, query := range flow.Doubtful {
		items := query.Items
		query.Items = append(slices.Clip(items), &sqltree.Star{})
		sql, err := sqltree.Print(ctx, q.Binder, q.Tree.Root)
		if query.Items = items; err == nil {
			_, err = q.Binder.Describe(ctx, q.Scope, sql)
		}
		if engine.IsFailure(err) {
			return err
		} else if flow.Obstacle == "" && err != nil && strings.Contains(err.Error(), "GROUP BY") {
			flow.Obstacle = "an aggregate"
		}
	}
	return refusal(flow, source)
}

// Follow returns nil unless the query gives the rows of follow, and so never ends.
func (q *Query) Follow(ctx context.Context) (*plan.Follow, error) {
	if q.follows == nil || q.Epoch != nil {
		return nil, nil
	}
	follow := &plan.Follow{Stream: q.follows.name, SQL: q.SQL, Views: q.Views, Markers: q.follows.markers, Limit: math.MaxInt64}
	root := q.lift(q.Tree)
	if logical.Is[*logical.With](root) {
		root = root.Inputs[0]
	}
	// A LIMIT at the top is counted over all epochs.
	if limit, below := logical.Match[*logical.Limit](root); limit != nil && limit.Unit == sqltree.RowCount && limit.Offset == nil {
		if rows, err := strconv.ParseInt(sqltree.ConstantOf(sqltree.Uncast(limit.Count)).Text, 10, 64); err == nil {
			follow.Limit, root = rows, below
		}
	}
	flow := q.trace(root, q.follows.table)
	if !flow.Reads {
		return nil, nil
	}
	return follow, q.checkFlow(ctx, flow, q.follows.Query.Source)
}

// noStreams answers the calls in a stream's own query.
type noStreams struct{ Streams }

func (noStreams) Batch(context.Context, auth.Principal, string, int64) (StreamQuery, pushdown.Table, error) {
	return StreamQuery{}, nil, errNestedStream
}

// CheckStream makes sure that a query can run batch by batch, and finds the table
// that it streams: the one named, or else the first in FROM that can be.
func (b *Binder) CheckStream(ctx context.Context, request Request, source string) (StreamQuery, error) {
	request.Views, request.Streams = nil, noStreams{}
	q, err := b.Bind(ctx, request)
	if err != nil {
		return StreamQuery{}, err
	}
	root := q.lift(q.Tree)
	var table *Table
	logical.Trace(root, func(read *logical.Read) bool { // which meets the tables from left to right
		if found := q.Table(read.Table); table == nil && canStream(found, source) {
			table = found
		}
		return false
	})
	switch {
	case table != nil:
		stream := StreamQuery{SQL: request.SQL, From: q.Settings.Place, Source: plan.RefOf(table.Entry), Views: q.viewDigests}
		return stream, q.checkFlow(ctx, q.trace(root, table), stream.Source)
	case source != "":
		return StreamQuery{}, pushdown.Errorf(pushdown.InvalidArgument, "source = %q names no file table or Kafka topic in the query", source)
	}
	return StreamQuery{}, pushdown.Errorf(pushdown.InvalidArgument, "a stream reads the new rows of a file table or a Kafka topic, and this query has neither")
}

// canStream reports whether a table can be streamed, and has the name if one is given.
func canStream(table *Table, source string) bool {
	_, ok := table.Unguarded.(pushdown.Streamer)
	name := table.FullName()
	return ok && (source == "" || slices.ContainsFunc([][]string{name, name[1:], name[2:], {name[0], name[2]}}, func(parts []string) bool {
		return pushdown.SameName(strings.Join(parts, "."), source)
	}))
}
