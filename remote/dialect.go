package remote

import (
	"cmp"
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/metadata"

	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

// dialect is what an upstream can be trusted with. The zero value is a server
// of which nothing is known.
type dialect struct {
	// quote surrounds names. Without it a quoted column might be read as a
	// string, so the scan asks for all columns.
	quote string
	// These print work as SQL, or decline it. term is for grouping and sorting.
	condition func(in scope, e pushdown.Expr) (string, bool)
	term      func(in scope, e pushdown.Expr) (string, bool)
	measure   func(in scope, m pushdown.Measure) (string, bool)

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

var dialects = map[string]dialect{
	"flightgate": {
		quote: `"`, condition: gatewayTerm, term: gatewayTerm, measure: gatewayMeasure, isGateway: true, limitsGroups: true,
	},
	// DataFusion's shortcut for a limit over groups mishandles NULLs.
	"datafusion": {
		quote: `"`, condition: fusionCondition, term: fusionTerm, measure: fusionMeasure, plansLate: true, foldsTables: true,
	},
	"generic": {},
}

func (d dialect) name(name string) string {
	const word = "abcdefghijklmnopqrstuvwxyz_0123456789"
	if d.quote == "" && name != "" && strings.Trim(pushdown.FoldName(name), word) == "" && name[0] > '9' {
		return name
	}
	quote := cmp.Or(d.quote, `"`)
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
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

// alias names the table, or the groups, so that no output can hide a column.
const alias = "t"

// scope is the columns that an expression may use.
type scope struct {
	fields  []arrow.Field
	altered map[string]bool
	isView  bool
}

func columnSQL(path pushdown.Path) string {
	sql := alias + "." + pushdown.QuoteName(path[0])
	for _, member := range path[1:] {
		sql += "[" + quoteText(member) + "]"
	}
	return sql
}

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func measureSQL(m pushdown.Measure, arg string) string {
	if m.Distinct {
		arg = "DISTINCT " + arg
	}
	return string(m.Func) + "(" + arg + ")"
}
