package session

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

const queriesTable = "queries"

var (
	instantType = pushdown.Type{Kind: pushdown.TimestampTZ}

	queriesSchema = arrow.NewSchema([]arrow.Field{
		textType.Field("id"), textType.Field("user"), textType.Field("state"), textType.Field("sql"), instantType.Field("started"),
		numberType.Field("duration_ms"), numberType.Field("rows"), numberType.Field("bytes"), textType.Field("error"),
	}, nil)
)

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
		q.SQL, failure = Redact(q.SQL), pushdown.Redact(q.Err)
	} else if q.Err != nil {
		failure = q.Err.Error()
	}
	return []pushdown.Value{
		textOrNull(q.ID.String()), textOrNull(q.User()), textOrNull(string(q.State)), textOrNull(q.SQL),
		pushdown.IntValue(instantType, q.Started.UnixMicro()),
		countOrNull(q.Duration.Milliseconds()), countOrNull(q.Rows), countOrNull(q.Bytes), textOrNull(failure),
	}
}

func (s *Session) cancelQuery(id string) (query.Plan, error) {
	state, err := s.manager.tracker.CancelAs(s.Principal(), s.manager.catalog.IsAdmin(s.Principal()), id)
	if err != nil {
		return query.Plan{}, err
	}
	return query.LiteralRows(callSchemas[statement.CancelQuery], [][]pushdown.Value{{textOrNull(id), textOrNull(string(state))}})
}

// IsUrgent reports whether the statement cancels or may list queries.
func (s Statement) IsUrgent() bool {
	switch parsed := s.parsed.(type) {
	case statement.Call:
		return parsed.Procedure == statement.CancelQuery
	case statement.Query:
		const longest = 1000 // spares large statements another pass
		return len(parsed.SQL) < longest && statement.Names(parsed.SQL, "system", queriesTable)
	}
	return false
}

// CheckSize refuses SQL that is too long, or too deep to be parsed safely.
func CheckSize(sql string, allowed *limits.Limits) error {
	switch {
	case int64(len(sql)) > allowed.SQLLength:
		return limits.SQLLength.Refuse("the statement has %d bytes and the limit is %d; shorten it, or bind long values as parameters", len(sql), allowed.SQLLength)
	case statement.IsDeeper(sql, allowed.SQLDepth):
		return limits.SQLDepth.Refuse("the statement nests brackets, or chains operators, joins or unions, more than %d deep; flatten it", allowed.SQLDepth)
	}
	return nil
}

// Redact takes the literals out of a statement, for the log.
func Redact(sql string) string { return statement.Redact(sql) }
