package remote

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/metadata"

	"flightgate/internal/carrier"
	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// dialect is what an upstream can be trusted with. The zero value is a server
// of which nothing is known.
type dialect struct {
	// quote surrounds names. Without it a quoted column might be read as a
	// string, so the scan asks for all columns.
	quote string
	// syntax is nil if no work can be pushed.
	syntax syntax

	// isGateway adds settings, samples, estimates and struct members.
	isGateway    bool
	limitsGroups bool
	// plansLate is for a server that runs a query when asked to plan it, and
	// holds the rows for a ticket that can be redeemed once.
	plansLate bool
	// foldsTables is for a server that may list a table in a case that its SQL
	// does not accept.
	foldsTables bool
}

// syntax spells work for one kind of upstream.
type syntax interface {
	sqlgen.Dialect
	// column returns the term for a column of the table, or for a member of one.
	column(t *table, e pushdown.Expr) sqlgen.Term
}

var dialects = map[string]dialect{
	"flightgate": {quote: `"`, syntax: gatewaySyntax{}, isGateway: true, limitsGroups: true},
	// DataFusion's shortcut for a limit over groups mishandles NULLs.
	"datafusion": {quote: `"`, syntax: fusionSyntax{}, plansLate: true, foldsTables: true},
	"generic":    {},
}

// traits limit only the length of an expression, to what servers accept in a message.
var traits = sqlgen.Traits{OwnOperators: true, MaxBytes: 256 << 10, MaxOperands: math.MaxInt, MaxDepth: math.MaxInt}

func (d dialect) name(name string) string {
	const word = "abcdefghijklmnopqrstuvwxyz_0123456789"
	switch {
	case d.quote == "`":
		return sqlgen.Backquote(name)
	case d.quote == "" && name != "" && strings.Trim(pushdown.FoldName(name), word) == "" && name[0] > '9':
		return name
	}
	return pushdown.QuoteName(name)
}

func (d dialect) qualify(parts ...string) string {
	var names []string
	for _, part := range parts {
		if part != "" {
			names = append(names, d.name(part))
		}
	}
	return strings.Join(names, ".")
}

// alias names the table, or the groups, so that no output can hide a column.
const alias = "t"

// reference spells a column, or a member of a struct.
func (d dialect) reference(path pushdown.Path) string {
	if d.syntax == nil {
		return d.name(path[0])
	}
	sql := alias + "." + d.name(path[0])
	for _, member := range path[1:] {
		sql += "[" + pushdown.QuoteText(member) + "]"
	}
	return sql
}

func (d dialect) withSettings(ctx context.Context, zone string) context.Context {
	if !d.isGateway {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx,
		"flightgate-hugeint", "decimal", "flightgate-endpoints", "auto", "flightgate-timezone", cmp.Or(zone, "UTC"))
}

// carrier returns the field in which we carry one of the upstream's.
func (d dialect) carrier(given arrow.Field) (arrow.Field, error) {
	if d.isGateway {
		return carrier.OfResult(given)
	}
	return carrier.Of(given)
}
