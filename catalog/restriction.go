package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"strings"

	"flightgate/pushdown"
)

// Restriction is what one principal's grants hold back of one table. A row shows
// if any rule admits it, with each value as plain as any of those rules leaves it.
type Restriction struct {
	Table string
	Rules []Rule
	// User and Claims are what the rules' expressions may use.
	User   string
	Claims map[string]any
}

// Rule is a row filter, which may be empty, and masks.
type Rule struct {
	Where string
	// Masks come from the closest grant first, and the first of a column applies.
	Masks []Mask
	// NamesTable says that a grant is for this table, not all in its schema.
	NamesTable bool
}

// Mask gives a column the values of an expression.
type Mask struct {
	Column, SQL string
	// Required says that the table must have the column.
	Required bool
}

// Guard returns a table as a restriction lets it be seen.
type Guard func(ctx context.Context, table pushdown.Table, restriction *Restriction) (pushdown.Table, error)

// WithGuard returns the catalog with the means to apply restrictions. Without
// one, a restricted table cannot be read at all.
func (c *Catalog) WithGuard(guard Guard) *Catalog {
	with := *c
	with.guard = guard
	return &with
}

// Holding returns an entry for other rows of the same table, under its restriction.
func (c *Catalog) Holding(ctx context.Context, entry Entry, rows pushdown.Table) (_ Entry, err error) {
	entry.Table, entry.Unguarded = rows, rows
	switch {
	case entry.Restriction == nil:
	case c.guard == nil:
		return Entry{}, pushdown.Errorf(pushdown.PermissionDenied, "table %s has a policy that cannot be applied here", entry.Restriction.Table)
	default:
		entry.Table, err = c.guard(ctx, rows, entry.Restriction)
	}
	if err != nil {
		return Entry{}, err
	}
	return entry, nil
}

// claimsUsed leaves out the claims that no rule names, such as a token's expiry,
// so that a fresh token has the same restriction.
func claimsUsed(rules []Rule, claims map[string]any) map[string]any {
	var texts []string
	for _, rule := range rules {
		texts = append(texts, rule.Where)
		for _, mask := range rule.Masks {
			texts = append(texts, mask.SQL)
		}
	}
	text, used := strings.Join(texts, "\n"), maps.Clone(claims)
	maps.DeleteFunc(used, func(name string, _ any) bool {
		return !strings.Contains(text, "'"+name+"'") && !strings.Contains(text, "'"+name+".")
	})
	return used
}

// Fingerprint differs between restrictions, and is empty for none.
func (r *Restriction) Fingerprint() []byte {
	if r == nil {
		return nil
	}
	encoded, _ := json.Marshal(r) // claims came from JSON or YAML text
	digest := sha256.Sum256(encoded)
	return digest[:16]
}

// Conceal keeps only the code of an error that may quote a row, a value or a
// file's name, any of which a restriction may hold back.
func (r *Restriction) Conceal(err error) error {
	code := pushdown.CodeOf(err)
	if r == nil || err == nil || code == pushdown.Canceled || code == pushdown.DeadlineExceeded || code == pushdown.ResourceExhausted {
		return err
	}
	cause := map[pushdown.Code]string{
		pushdown.Unavailable: "its source cannot be reached", pushdown.FailedPrecondition: "it has changed; run the query again",
	}[code]
	if cause == "" {
		cause = "the cause may quote rows that a policy hides, so only a user who reads the whole table is shown it"
	}
	return pushdown.Errorf(code, "table %s cannot be read: %s", r.Table, cause)
}
