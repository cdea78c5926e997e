package inmemory

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Source is a set of tables, whose batches never change.
type Source []Table

// Table is one of them.
type Table struct {
	Title   string
	Columns *arrow.Schema
	Batches []arrow.RecordBatch
}

func (Source) DefaultSchema() string { return "main" }
func (Source) Close() error          { return nil }

func (s Source) Tables(context.Context) (names []pushdown.TableName, _ error) {
	for _, table := range s {
		names = append(names, table.Name())
	}
	return names, nil
}

func (s Source) Table(_ context.Context, name pushdown.TableName) (pushdown.Table, error) {
	at := slices.IndexFunc(s, func(t Table) bool { return pushdown.SameName(t.Title, name.Table) })
	if at < 0 || !pushdown.SameName(name.Schema, "main") {
		return nil, pushdown.Errorf(pushdown.NotFound, "there is no table %q", name.Table)
	}
	return s[at], nil
}

func (t Table) Name() pushdown.TableName { return pushdown.TableName{Schema: "main", Table: t.Title} }
func (t Table) Schema() *arrow.Schema    { return t.Columns }
func (t Table) Scan() pushdown.Scan      { return scan{table: t} }

type scan struct {
	table   Table
	filters []pushdown.Expr
}

func (s scan) Schema() *arrow.Schema { return s.table.Columns }

// Splits gives one for each batch that the filters do not rule out.
func (s scan) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		for i, batch := range s.table.Batches {
			number := strconv.Itoa(i)
			if s.mayMatch(batch) && !yield(pushdown.Split{Group: number, Rows: batch.NumRows(), Data: json.RawMessage(number)}, nil) {
				return
			}
		}
	}
}

func (s scan) Open(_ context.Context, split pushdown.Split, _ pushdown.ReadOptions) (pushdown.Reader, error) {
	number, err := strconv.Atoi(string(split.Data))
	if err != nil || number >= len(s.table.Batches) {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "table %s has changed; run the query again", s.table.Title)
	}
	batch := s.table.Batches[number]
	batch.Retain() // for the caller to release
	return pushdown.ReaderOf(batch), nil
}
