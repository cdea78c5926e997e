package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"flightgate/pushdown"
)

const (
	endless = math.MaxInt64
	// likelyRecordBytes stands in for a size that brokers tell only to administrators.
	likelyRecordBytes = 256
)

// span is a split: the offsets of one partition from From up to To.
type span struct {
	TopicID   uuid.UUID `json:"id"`
	Partition int32     `json:"partition"`
	From      int64     `json:"from"`
	To        int64     `json:"to"`
	// Leader is the one in whose log those offsets were found.
	Leader leadership `json:"leader"`
}

func (s span) isEmpty() bool { return s.From >= s.To }

type scan struct {
	table   *table
	columns []column
	filters placeFilters
	limit   int64 // of each split's rows
	star    bool
}

func (s scan) Schema() *arrow.Schema { return schemaOf(s.columns) }

func (s scan) WithStar() pushdown.Scan {
	s.star = true
	return s
}

func (s scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	fits := make([]pushdown.Fit, len(filters))
	for i, filter := range filters {
		if s.limit == endless && isOnPlace(filter) {
			s.filters, fits[i] = append(slices.Clip(s.filters), filter), pushdown.Exact
		}
	}
	return s, fits
}

func (s scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	if len(limit.Order) > 0 || limit.Rows > endless-limit.Offset {
		return s, pushdown.Declined
	}
	s.limit = min(s.limit, limit.Offset+limit.Rows)
	return s, pushdown.Superset
}

func (s scan) WithColumns(paths []pushdown.Path) pushdown.Scan {
	s.columns = make([]column, len(paths))
	for i, path := range paths {
		s.columns[i] = s.table.layout.find(path)
	}
	return s
}

// spans returns all that the table holds now.
func (t *table) spans(ctx context.Context) (spans []span, err error) {
	if t.isBatch {
		return slices.Clone(t.batch), nil
	}
	c := t.source.cluster
	err = c.withTopic(ctx, t.name, func(ctx context.Context, now *topic) error {
		starts, err := marksOf(ctx, c.planner, now, now.everyPartition(logStart))
		if err != nil {
			return err
		}
		ends, err := marksOf(ctx, c.planner, now, now.everyPartition(stableEnd))
		if err != nil {
			return err
		}
		leaders, err := c.leadersOf(ctx, c.planner, now, maps.Keys(ends))
		if err != nil {
			return err
		}
		for partition := range int32(len(now.leaders)) {
			spans = append(spans, span{now.id, partition, starts[partition].offset, ends[partition].offset, leaders[partition]})
		}
		return nil
	})
	return slices.DeleteFunc(spans, span.isEmpty), err
}

// plan returns the spans that the filters leave, and how many offsets the table has.
func (s scan) plan(ctx context.Context) (spans []span, total int64, err error) {
	if spans, err = s.table.spans(ctx); err != nil {
		return nil, 0, err
	}
	for i, whole := range spans {
		total += whole.To - whole.From
		spans[i] = s.filters.narrow(whole)
	}
	spans = slices.DeleteFunc(spans, span.isEmpty)
	err = s.seek(ctx, spans)
	return slices.DeleteFunc(spans, span.isEmpty), total, err
}

func (s scan) Splits(ctx context.Context, _ pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		spans, _, err := s.plan(ctx)
		if err != nil {
			yield(pushdown.Split{}, err)
			return
		}
		for _, each := range spans {
			data, err := json.Marshal(each)
			rows := min(each.To-each.From, s.limit)
			if !yield(pushdown.Split{Group: strconv.Itoa(int(each.Partition)), Rows: rows, Bytes: rows * likelyRecordBytes, Data: data}, err) {
				return
			}
		}
	}
}

func (s scan) Estimate(ctx context.Context, _ pushdown.PlanOptions) (pushdown.Estimate, error) {
	spans, total, err := s.plan(ctx)
	var rows int64
	for _, each := range spans {
		rows += min(each.To-each.From, s.limit)
	}
	return pushdown.Estimate{Rows: rows, Bytes: rows * likelyRecordBytes, TableRows: total}, err
}

func (s scan) Describe(splits []pushdown.Split) pushdown.Description {
	repeatable, offsets := s.table.keepsRecords, int64(0)
	for _, split := range splits {
		var each span
		if json.Unmarshal(split.Data, &each) != nil {
			repeatable = false
		}
		offsets += each.To - each.From
	}
	return pushdown.Description{Repeatable: repeatable, Details: []pushdown.Detail{
		{Name: "reader", Text: "kafka"},
		{Name: "offsets", Text: fmt.Sprintf("%d in %d of the partitions", offsets, len(splits))},
	}}
}

func (s scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	var wanted span
	if err := json.Unmarshal(split.Data, &wanted); err != nil || wanted.Partition < 0 {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "%s is no longer the table that was planned; run the query again", s.table.name)
	}
	return s.read(ctx, wanted, options), nil
}
