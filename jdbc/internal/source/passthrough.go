package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/cache"
	"flightgate/internal/inference"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
	"flightgate/pushdown"
)

// statements is what a source keeps for its users' own.
type statements struct {
	// pool is not the source's, whose connections a query may hold while it waits for one of these.
	pool *pool.Pool
	// surveyed has, by a [dialect.Result]'s From, what was seen of its Inferred columns.
	surveyed *cache.Cache[string, []dialect.Seen]
}

func newStatements(d dialect.Dialect, connections int) statements {
	return statements{pool.New(d, connections, 0), cache.New[string, []dialect.Seen](4 << 20)}
}

// statement is a table and its only scan, which takes no work.
type statement struct {
	source  *source
	result  *dialect.Result
	columns []*dialect.Column
	schema  *arrow.Schema
	// surveyed are the positions of the columns that are typed by the statement's own values.
	surveyed []int
}

// Statement implements [pushdown.Passthrough].
func (s *source) Statement(ctx context.Context, sql string) (pushdown.Table, error) {
	t := &statement{source: s}
	err := s.statements.pool.Once(ctx, func(conn dialect.Conn) (err error) {
		t.result, err = conn.(dialect.Passer).DescribeStatement(ctx, sql)
		return err
	})
	if err == nil {
		err = t.settleTypes(ctx)
	}
	if pushdown.CodeOf(err) == pushdown.FailedPrecondition { // which is the user's mistake here, and no table's change
		err = pushdown.Errorf(pushdown.InvalidArgument, "%w", err)
	}
	if err != nil {
		return nil, t.blame(err)
	}
	return t, nil
}

// settleTypes gives an Inferred column the type that it has in its table, if it is a table's.
func (t *statement) settleTypes(ctx context.Context) error {
	s, seen := t.source, map[int]dialect.Seen{}
	for i, column := range t.result.Columns {
		if origin, ok := t.result.Origins[i]; ok {
			found, _ := s.Table(ctx, origin.Table) // which the statement may reach though it is not served
			if own, ok := found.(*table); ok && own != nil {
				if values, ok := own.seen[origin.Column]; ok {
					seen[i] = values
				}
			}
		} else if column.Inferred && t.result.From != "" {
			t.surveyed = append(t.surveyed, i)
		}
	}
	if len(t.surveyed) > 0 {
		found, ok := s.statements.surveyed.Get(t.surveyKey())
		if !ok {
			var err error
			if found, err = t.survey(ctx, fmt.Sprint(" LIMIT ", sampleRows)); err != nil {
				return err
			}
		}
		for i, at := range t.surveyed {
			seen[at] = found[i]
		}
	}
	names, fields := make([]string, len(t.result.Columns)), make([]arrow.Field, len(t.result.Columns))
	for i, column := range t.result.Columns {
		if values, ok := seen[i]; ok {
			column, _ = s.dialect.Infer(column, values)
		}
		t.columns, names[i] = append(t.columns, &column), cmp.Or(column.Field.Name, fmt.Sprint("column", i))
	}
	for i, name := range pushdown.DistinctNames(names) {
		t.columns[i].Field.Name = name
		fields[i] = t.columns[i].Field
	}
	t.schema = arrow.NewSchema(fields, nil)
	return context.Cause(ctx)
}

func (t *statement) surveyKey() string { return fmt.Sprint(t.surveyed, t.result.From) }

func (t *statement) survey(ctx context.Context, limit string) (seen []dialect.Seen, err error) {
	columns := make([]*dialect.Column, len(t.surveyed))
	for i, at := range t.surveyed {
		columns[i] = &t.result.Columns[at]
	}
	if err = t.source.statements.pool.Once(ctx, func(conn dialect.Conn) (err error) {
		seen, _, err = conn.Survey(ctx, columns, t.result.From+limit)
		return err
	}); err == nil {
		t.source.statements.surveyed.Put(t.surveyKey(), seen, int64(len(t.surveyKey())))
	}
	return seen, err
}

func (t *statement) Name() pushdown.TableName {
	return pushdown.TableName{Schema: t.source.DefaultSchema(), Table: pushdown.StatementName}
}

func (t *statement) Schema() *arrow.Schema { return t.schema }
func (t *statement) Scan() pushdown.Scan   { return t }

func (*statement) Estimate(context.Context, pushdown.PlanOptions) (pushdown.Estimate, error) {
	return pushdown.Estimate{Rows: pushdown.StatementRows}, nil
}

func (t *statement) Describe([]pushdown.Split) pushdown.Description {
	return pushdown.Description{Details: []pushdown.Detail{{Name: "remote SQL", Text: t.result.SQL(t.columns)}}}
}

func (*statement) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) { yield(pushdown.Split{Data: json.RawMessage("{}")}, nil) }
}

func (t *statement) Open(ctx context.Context, _ pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	options.Allocator = cmp.Or(options.Allocator, memory.DefaultAllocator)
	query := dialect.Statement{SQL: t.result.SQL(t.columns), Schema: t.schema, Columns: t.columns, Allocator: options.Allocator, Counters: options.Counters}
	own := t.source.statements.pool
	return own.Read(ctx, pool.Read{Options: options, Run: func(ctx context.Context, emit func(arrow.RecordBatch) error) error {
		err := own.Once(ctx, func(conn dialect.Conn) error { return conn.(dialect.Passer).QueryStatement(ctx, query, emit) })
		if err == nil || ctx.Err() != nil {
			return err
		}
		return t.blame(t.explain(ctx, err))
	}}), nil
}

// explain restates the failure on a value beyond its column's type. If a sample gave that
// type, the next query has a wider one.
func (t *statement) explain(ctx context.Context, failure error) error {
	if !errors.Is(failure, dialect.ErrUnfit) {
		return failure
	}
	if len(t.surveyed) > 0 {
		seen, _ := t.survey(ctx, "") // the read's own failure stands
		for i, values := range seen {
			at := t.surveyed[i]
			if wider, _ := t.source.dialect.Infer(t.result.Columns[at], values); pushdown.TypeOf(wider.Field) != pushdown.TypeOf(t.columns[at].Field) {
				return inference.Outgrown("column %q holds values beyond the type that its first rows gave it", t.columns[at].Field.Name)
			}
		}
	}
	return pushdown.Errorf(pushdown.OutOfRange, "%scast or round it in the statement", strings.TrimSuffix(failure.Error(), dialect.ErrUnfit.Error()))
}

func (*statement) blame(err error) error { return fmt.Errorf(pushdown.StatementName+": %w", err) }
