package policy

import (
	"context"

	"flightgate/catalog"
	"flightgate/internal/cache"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// policyZone keeps a client's time zone from moving a policy's bounds.
const policyZone = "UTC"

// policy is a restriction made ready for one table's columns.
type policy struct {
	restriction *catalog.Restriction
	// filter has no SQL if every row shows.
	filter formula
	masks  map[string]formula // by column
	// pushed are predicates that the filter implies, and with isWhole all of it.
	pushed  []pushdown.Expr
	isWhole bool
	// admitsNone says that the filter is false whatever the row.
	admitsNone bool
}

// formula is a SQL expression, and the table's columns that it may read.
type formula struct {
	sql     string
	columns []string
}

// cacheBytes bounds the compiled policies that are kept.
const cacheBytes = 8 << 20

// Guard returns what a catalog needs to apply restrictions.
func Guard(e engine.Engine) catalog.Guard {
	compiled := cache.New[string, *policy](cacheBytes)
	return func(ctx context.Context, table pushdown.Table, restriction *catalog.Restriction) (pushdown.Table, error) {
		key := string(restriction.Fingerprint()) + table.Schema().String()
		if known, ok := compiled.Get(key); ok {
			return guardedTable{table, known, e}, nil
		}
		c := compiler{policy: &policy{restriction: restriction}, ctx: ctx, engine: e, fields: table.Schema().Fields()}
		if err := c.compile(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition,
				"the policy on table %s cannot be applied, so nothing of it is shown: %w", restriction.Table, engine.WithoutSQL(err))
		}
		if !c.readsClock {
			compiled.Put(key, c.policy, int64(4*len(key)+len(c.filter.sql)))
		}
		return guardedTable{table, c.policy, e}, nil
	}
}

// Beneath returns the source's own scan of one that may be under a policy.
func Beneath(scan pushdown.Scan) pushdown.Scan {
	if guarded, ok := scan.(guardedScan); ok {
		return guarded.read
	}
	return scan
}
