package query

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// endpointFormat changes whenever an older process could misread an endpoint.
const endpointFormat = 5

// endpoint is what an [Endpoint] holds.
type endpoint struct {
	Format int `json:"format"`
	// Query is the same for all endpoints of a plan, which share its budget.
	Query    string         `json:"query"`
	Index    int            `json:"index"`
	Settings Settings       `json:"settings"`
	Threads  engine.Threads `json:"oneThread,omitempty"`
	// Columns is an Arrow stream: the result's schema in DuckDB's own types,
	// then the rows of a [Literal].
	Columns []byte   `json:"columns"`
	Tasks   []task   `json:"tasks,omitempty"`
	Permits []permit `json:"permits,omitempty"`
	// Batches are those of streams that the tasks read.
	Batches []BatchRead `json:"batches,omitempty"`
	// Leased says that the planner holds snapshots for the tasks.
	Leased bool `json:"leased,omitempty"`
	// Follow stands in place of tasks in an endless endpoint.
	Follow *followSpec `json:"follow,omitempty"`
}

// task gives rows: straight from one scan, or from a remainder over any number.
type task struct {
	Scans      []scanSpec        `json:"scans,omitempty"`
	Direct     *directRead       `json:"direct,omitempty"`
	Remainder  string            `json:"remainder,omitempty"`
	SmallSides []smallSide       `json:"smallSides,omitempty"`
	Constants  []engine.Constant `json:"constants,omitempty"`
	// Recursive says that the remainder may run a scan any number of times.
	Recursive bool `json:"recursive,omitempty"`
}

// scanSpec is enough to build a planned scan again.
type scanSpec struct {
	Table []string `json:"table"`
	// Definition, if set, describes the table in place of its name.
	Definition *pushdown.Definition `json:"definition,omitempty"`
	// Views are the session's, for a scan of information_schema to list.
	Views []catalog.View `json:"views,omitempty"`
	Work  pushdown.Work  `json:"work"`
	Taken pushdown.Taken `json:"taken"`
	// Types is a digest of the table's policy, and its columns that the work touches.
	Types    []byte            `json:"types"`
	Estimate pushdown.Estimate `json:"estimate"`
	Splits   []pushdown.Split  `json:"splits,omitempty"`
	// Deferred says that the splits are listed when the endpoint is read.
	Deferred bool `json:"deferred,omitempty"`
	// Snapshot and Shared are the fields of its [pushdown.Snapshot].
	Snapshot string `json:"snapshot,omitempty"`
	Shared   bool   `json:"shared,omitempty"`

	counters *pushdown.Counters // under EXPLAIN ANALYZE
	scan     pushdown.Scan      // for as long as the spec has not been in a ticket
}

func (p *plannedScan) spec(views []catalog.View) scanSpec {
	spec := scanSpec{
		Table: p.entry.FullName(), Definition: p.entry.Definition, Work: p.work, Taken: p.taken,
		Estimate: p.estimate, Splits: p.splits, Deferred: p.deferred, counters: p.counters, scan: p.scan,
		Snapshot: p.snapshot.Name, Shared: p.snapshot.Shared,
	}
	if p.entry.Name.Schema == informationSchema {
		spec.Views = views
	}
	spec.Types = spec.digest(p.entry)
	return spec
}

func (s scanSpec) digest(entry catalog.Entry) []byte {
	fields, digest := entry.Table.Schema().Fields(), sha256.New()
	digest.Write(entry.Restriction.Fingerprint())
	touched := slices.Clone(s.Work.Filters)
	switch aggregate := s.Work.Aggregate; {
	case aggregate != nil:
		touched = append(touched, aggregate.Keys...)
		for _, measure := range aggregate.Measures {
			if measure.Arg != nil {
				touched = append(touched, *measure.Arg)
			}
		}
	case s.Taken.Columns == pushdown.Declined:
		for _, field := range fields {
			touched = append(touched, pushdown.ColumnExpr(pushdown.Type{}, field.Name))
		}
	case s.Work.Limit != nil:
		for _, key := range s.Work.Limit.Order {
			touched = append(touched, key.Expr)
		}
	}
	for _, path := range append(pushdown.Expr{Args: touched}.Columns(), s.Work.Columns...) {
		if field, ok := path.Find(append(fields, hiddenColumns(entry.Table)...)); ok {
			_, _ = io.WriteString(digest, path.String()+"\x00"+pushdown.TypeName(field)+"\x00")
		}
	}
	return digest.Sum(nil)[:12]
}

// rebuild resolves the table as it is now, and offers it the same work.
func (s scanSpec) rebuild(ctx context.Context, tables *catalog.Catalog, who auth.Principal) (pushdown.Scan, error) {
	if s.scan != nil {
		return s.scan, nil
	}
	entry, err := TableRef{s.Table, s.Definition}.Resolve(ctx, tables.WithTemporary(s.Views), who)
	if err != nil && pushdown.CodeOf(err) != pushdown.NotFound {
		return nil, err
	}
	if err == nil && entry.Table != nil && bytes.Equal(s.digest(entry), s.Types) {
		if scan, taken := pushdown.Offer(entry.Table.Scan(), s.Work); sameAnswers(taken, s.Taken) {
			return scan, nil
		}
	}
	return nil, pushdown.Errorf(pushdown.FailedPrecondition,
		"table %s has changed or gone since the query was planned; run the query again", strings.Join(s.Table, "."))
}

func sameAnswers(a, b pushdown.Taken) bool {
	lists := slices.Equal(a.Filters, b.Filters) && slices.Equal(a.Having, b.Having)
	a.Filters, a.Having, b.Filters, b.Having = nil, nil, nil, nil // empty and nil are the same answer
	return lists && reflect.DeepEqual(a, b)
}

func decodeEndpoint(encoded Endpoint) (decoded endpoint, err error) {
	if err := json.Unmarshal(encoded, &decoded); err != nil || decoded.Format != endpointFormat {
		return decoded, pushdown.Errorf(pushdown.FailedPrecondition, "the ticket is from another version of the gateway; run the query again")
	}
	return decoded, nil
}

func encodeBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) ([]byte, error) {
	var encoded bytes.Buffer
	var err error
	writer := ipc.NewWriter(&encoded, ipc.WithSchema(schema))
	for _, batch := range batches {
		err = errors.Join(err, writer.Write(batch))
	}
	err = errors.Join(err, writer.Close())
	return encoded.Bytes(), err
}

// Literal returns a plan whose one endpoint holds a few rows itself.
func Literal(rows arrow.RecordBatch) (Plan, error) { return literalPlan(rows, nil) }

func literalPlan(rows arrow.RecordBatch, permits []permit) (Plan, error) {
	columns, err := encodeBatches(rows.Schema(), rows)
	if err != nil {
		return Plan{}, err
	}
	encoded, err := json.Marshal(endpoint{Format: endpointFormat, Columns: columns, Permits: permits})
	return Plan{Schema: LiteralSchema(rows.Schema()), Endpoints: []Endpoint{encoded}, Ordered: true}, err
}

// LiteralSchema is how clients see a [Literal] with these columns.
func LiteralSchema(columns *arrow.Schema) *arrow.Schema {
	return resultSchema(columns.Fields(), Settings{})
}
