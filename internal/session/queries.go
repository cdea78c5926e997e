package session

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

const queriesTable = "queries"

var queriesSchema = arrow.NewSchema([]arrow.Field{
	textType.Field("id"), textType.Field("user"), textType.Field("state"), textType.Field("sql"), instantType.Field("started"),
	numberType.Field("duration_ms"), numberType.Field("rows"), numberType.Field("bytes"), textType.Field("error"),
}, nil)

// WithQueries adds system.queries to a catalog.
func WithQueries(tables *catalog.Catalog, tracker *limits.Tracker) *catalog.Catalog {
	return tables.WithSystem(catalog.SystemTable{Name: queriesTable, Schema: queriesSchema,
		Rows: func(_ context.Context, who auth.Principal) (rows [][]pushdown.Value) {
			isAdmin, seesAll := tables.IsAdmin(who), tables.ReadsAll(who)
			for _, q := range tracker.List() {
				if isOwn := q.Who.ID() == who.ID(); isOwn || isAdmin {
					rows = append(rows, queryRow(q, isOwn || seesAll))
				}
			}
			return rows
		},
	})
}

// queryRow without values says only what the log does.
func queryRow(q limits.Summary, withValues bool) []pushdown.Value {
	var failure string
	if !withValues {
		q.SQL, failure = statement.Redact(q.SQL), pushdown.Redact(q.Err)
	} else if q.Err != nil {
		failure = q.Err.Error()
	}
	return []pushdown.Value{
		textOrNull(q.ID.String()), textOrNull(q.User()), textOrNull(string(q.State)), textOrNull(q.SQL), instantOrNull(q.Started),
		countOrNull(q.Duration.Milliseconds()), countOrNull(q.Rows), countOrNull(q.Bytes), textOrNull(failure),
	}
}

// IsUrgent reports whether the statement cancels or may list queries.
func IsUrgent(stmt statement.Statement) bool {
	switch parsed := stmt.(type) {
	case statement.Call:
		return parsed.Procedure == statement.CancelQuery
	case statement.Query:
		const longest = 1000 // spares large statements another pass
		return len(parsed.SQL) < longest && statement.Names(parsed.SQL, "system", queriesTable)
	}
	return false
}
