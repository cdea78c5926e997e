package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// format changes whenever an older process could misread an endpoint.
const format = 8

// AutoEndpoints is the most endpoints that the setting "auto" gives.
const AutoEndpoints = 64

// Settings are a client's choices that shape a plan. The zero value has pushdown
// on, and one endpoint.
type Settings struct {
	result.Types
	NoPushdown   bool
	Trees        Trees `json:"-"`
	MaxEndpoints int
	Place        catalog.Place
	// Lease is how long a plan's snapshots last with no endpoint open. Zero
	// leaves that to how the endpoints ended.
	Lease time.Duration `json:"-"`
	// FeedsEditor says that the rows are an edit's changes, and applying them shares the query's memory.
	FeedsEditor bool `json:"-"`
}

// Trees says when a source is sent the joins and other work that span its tables.
type Trees int

// The choices.
const (
	ByCost Trees = iota
	Always
	Never
	// InPlace is ByCost for rows that a write would leave in their source.
	InPlace
)

// Endpoint is all that it takes to give one part of a result.
type Endpoint struct {
	Format int `json:"format"`
	// Query is the same for all endpoints of a plan, which share its budget.
	Query    string         `json:"query"`
	Index    int            `json:"index"`
	Settings Settings       `json:"settings"`
	Threads  engine.Threads `json:"oneThread,omitempty"`
	// Columns is an Arrow stream: the result's schema in DuckDB's own types, then
	// any rows that the endpoint holds itself.
	Columns []byte   `json:"columns"`
	Tasks   []Task   `json:"tasks,omitempty"`
	Permits []Permit `json:"permits,omitempty"`
	// Batches are those of streams that the tasks read.
	Batches []BatchRead `json:"batches,omitempty"`
	// Leased says that the planner holds snapshots for the tasks.
	Leased bool `json:"leased,omitempty"`
	// Follow stands in place of tasks in an endless endpoint.
	Follow *Follow `json:"follow,omitempty"`
	// Stored stands in place of columns and tasks, if the query has already run.
	Stored *Stored `json:"stored,omitempty"`
}

// Stored is a whole result as an Arrow stream, in the client's types.
type Stored struct {
	Rows []byte `json:"rows,omitempty"`
	// File, of so many Bytes, has a large one instead. Its path starts at its process's spill folder.
	File  string `json:"file,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
}

// BatchRead is one endpoint's reading of one batch of a stream.
type BatchRead struct {
	Stream   string `json:"stream"`
	Batch    int64  `json:"batch"`
	Query    string `json:"-"`
	Endpoint int    `json:"-"`
}

// Follow is a query over follow, which is planned anew for each epoch.
type Follow struct {
	Stream  string         `json:"stream"`
	SQL     string         `json:"sql"`
	Views   []catalog.View `json:"views,omitempty"`
	Markers bool           `json:"markers,omitempty"`
	// Parameters is an Arrow stream, or empty.
	Parameters []byte `json:"parameters,omitempty"`
	// Limit is how many rows end the endpoint.
	Limit int64 `json:"limit"`
}

// Encode returns the endpoint as a ticket holds it.
func (e Endpoint) Encode() ([]byte, error) {
	e.Format, e.Tasks = format, withFilters(e.Tasks, packList)
	encoded, err := json.Marshal(e)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the plan: %w", err)
	}
	return encoded, nil
}

// Decode is the inverse of [Endpoint.Encode].
func Decode(encoded []byte) (e Endpoint, err error) {
	if err := json.Unmarshal(encoded, &e); err != nil || e.Format != format {
		return e, pushdown.Errorf(pushdown.FailedPrecondition, "the ticket is from another version of the gateway; run the query again")
	}
	e.Tasks = withFilters(e.Tasks, unpackList)
	return e, nil
}

// EncodeBatches returns an Arrow stream.
func EncodeBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) ([]byte, error) {
	var encoded bytes.Buffer
	var err error
	writer := ipc.NewWriter(&encoded, ipc.WithSchema(schema))
	for _, batch := range batches {
		err = errors.Join(err, writer.Write(batch))
	}
	err = errors.Join(err, writer.Close())
	return encoded.Bytes(), err
}
