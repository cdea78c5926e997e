package duck

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Preparing is about half the cost of a small remainder, and queries that differ
// only in what was pushed down have the same one. So an executor keeps the plans
// of a few quick queries. A plan holds its last run's hash tables, which a quick
// query had no time to grow. Without them a small join takes 1.1 times as long.
const (
	keptPlans  = 8
	quickQuery = 20 * time.Millisecond
)

// plan is a connection and the one statement prepared on it.
type plan struct {
	key       string
	conn      *connection
	id        duckdb.IdxT
	statement duckdb.PreparedStatement
	schema    *arrow.Schema
	scans     liveScans
	running   *runningQuery
}

// planKey holds all that preparing depends on, with sizes to a power of two.
func planKey(q engine.Query) string {
	var key strings.Builder
	fmt.Fprintf(&key, "%q %q %q %t %t", q.SQL, q.TimeZone, q.Constants, q.OneOfMany, q.Profile != nil)
	for _, input := range q.Inputs {
		fmt.Fprint(&key, engine.ColumnList(input.Schema.Fields()), bits.Len64(uint64(input.Rows)))
	}
	if q.Schema != nil {
		key.WriteString("=" + engine.ColumnList(q.Schema.Fields()))
	}
	return key.String()
}

func (e *Executor) takePlan(key string) (*plan, error) {
	e.mu.Lock()
	if at := slices.IndexFunc(e.kept, func(p *plan) bool { return p.key == key }); at >= 0 {
		defer e.mu.Unlock()
		kept := e.kept[at]
		e.kept = slices.Delete(e.kept, at, at+1)
		return kept, nil
	}
	e.mu.Unlock()
	conn, err := e.instance.connect()
	if err != nil {
		return nil, err
	}
	var client duckdb.ClientContext
	duckdb.ConnectionGetClientContext(conn.conn, &client)
	defer duckdb.DestroyClientContext(&client)
	p := &plan{key: key, conn: conn, id: duckdb.ClientContextGetConnectionId(client)}
	e.plans.Store(p.id, p)
	return p, nil
}

func (e *Executor) keepPlan(p *plan) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p.running, e.kept = nil, append(e.kept, p); len(e.kept) > keptPlans {
		e.dropPlan(e.kept[0])
		e.kept = slices.Delete(e.kept, 0, 1)
	}
}

func (e *Executor) dropPlan(p *plan) {
	duckdb.DestroyPrepare(&p.statement)
	p.conn.close()
	e.plans.Delete(p.id)
}

func (e *Executor) planOn(client duckdb.ClientContext) *plan {
	found, _ := e.plans.Load(duckdb.ClientContextGetConnectionId(client))
	return found.(*plan)
}

func constantMacros(constants []engine.Constant) string {
	var sql strings.Builder
	for _, constant := range constants {
		sql.WriteString("CREATE OR REPLACE TEMP MACRO " + pushdown.QuoteName(constant.Function) + "() AS CAST(" + pushdown.QuoteText(constant.Text) + " AS VARCHAR);")
	}
	return sql.String()
}

func (p *plan) prepare(query engine.Query) (err error) {
	setup := constantMacros(query.Constants)
	if query.TimeZone != "" && query.TimeZone != defaultTimeZone {
		setup += "SET SESSION TimeZone = " + pushdown.QuoteText(query.TimeZone) + ";"
	}
	if query.OneOfMany {
		setup += "SET max_streaming_buffer_size = '1MiB';" // a tenth of the default
	}
	if setup != "" {
		if err := p.conn.exec(setup); err != nil {
			return err
		}
	}
	p.statement, err = p.conn.prepareAs(&query)
	p.schema = query.Schema
	return err
}

// prepareAs prepares a query, casting its columns if they are not yet as wanted.
func (c *connection) prepareAs(query *engine.Query) (duckdb.PreparedStatement, error) {
	statement, err := c.prepare(query.SQL)
	if err != nil {
		return statement, err
	}
	if query.Schema == nil {
		fields, direct := resultFields(statement)
		if !direct {
			duckdb.DestroyPrepare(&statement)
			return statement, pushdown.Errorf(pushdown.Unimplemented, "a column's type has no equal in Arrow")
		}
		query.Schema = arrow.NewSchema(fields, nil)
	}
	sql, wanted := query.SQL, query.Schema.Fields()
	if givesDirectly(statement, wanted) {
		return statement, nil
	}
	duckdb.DestroyPrepare(&statement)
	casts := make([]string, len(wanted))
	for i, field := range wanted {
		casts[i] = engine.CastOut(fmt.Sprint("#", i+1), field)
	}
	return c.prepare("SELECT " + strings.Join(casts, ", ") + " FROM (" + sql + "\n)")
}

func givesDirectly(statement duckdb.PreparedStatement, wanted []arrow.Field) bool {
	fields, direct := resultFields(statement)
	return direct && slices.EqualFunc(fields, wanted, pushdown.SameType)
}
