package query

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
)

// AutoEndpoints is the most endpoints that the setting "auto" gives.
const AutoEndpoints = 64

// Settings are a client's choices that shape a plan. The zero value has
// pushdown on, one endpoint, UTC and integer sums as int64.
type Settings struct {
	NoPushdown       bool
	MaxEndpoints     int
	TimeZone         string
	HugeintAsDecimal bool
	// PlainTimestamps sends zoned timestamps as TimeZone's wall clock.
	PlainTimestamps bool
	// WidenUnsigned sends unsigned integers as the next larger signed type.
	WidenUnsigned bool
	Place         catalog.Place
	// Lease is how long a plan's snapshots last with no endpoint open. Zero
	// leaves that to how the endpoints ended.
	Lease time.Duration `json:"-"`
}

// Mode says what a request wants to know about its query.
type Mode int

// The modes.
const (
	Run            Mode = iota // its rows
	Explain                    // its plan, one line in each row of the column "plan"
	ExplainAnalyze             // what running it read: scan, metric, value
)

// Request is one query: any single statement that DuckDB parses as a SELECT,
// DESCRIBE and SHOW TABLES among them.
type Request struct {
	Principal auth.Principal
	Settings  Settings
	Mode      Mode
	SQL       string
	// Views are the session's temporary ones.
	Views []catalog.View
	// Parameters has a column for each placeholder, of whatever type the
	// client chose. With several rows, the query runs for each in turn. The
	// caller keeps ownership.
	Parameters arrow.RecordBatch

	// writes and definesStream say what the query is part of.
	writes, definesStream bool
	// unpeeled has the query bound as it stands.
	unpeeled bool
	// epoch, if set, is what follow gives this time.
	epoch *streamUse
	// beforeRead, if set, is shown the plan before any scan takes a snapshot.
	beforeRead func(*queryPlan) error
}

// Description is what a query takes and gives.
type Description struct {
	Schema     *arrow.Schema
	Parameters *arrow.Schema
}

// Plan is a query ready to be read.
type Plan struct {
	Schema *arrow.Schema
	// Endpoints has at least one entry. Read in order, they are the result.
	Endpoints []Endpoint
	// Ordered says that the query asked for its rows in an order.
	Ordered bool
	// Warnings are for the user, as they may name files.
	Warnings []string
}

// Endpoint is all that [Service.Read] needs to give one part of a result, in
// any process with the same sources. It holds SQL that is run on trust, so a
// client must get it sealed.
type Endpoint []byte
