package plan

import (
	"context"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Composed is a table that a source makes of several of its own.
type Composed struct {
	Tree   pushdown.Tree `json:"tree"`
	Tables []TableRef    `json:"tables"`
}

// Compose has the tables' source take the tree, or says why it does not.
func Compose(tree pushdown.Tree, entries []catalog.Entry) (_ catalog.Entry, whyNot string) {
	tables := make([]pushdown.Table, len(entries))
	for i, entry := range entries {
		if tables[i] = entry.Unguarded; entry.Restriction != nil {
			return catalog.Entry{}, "a table is under a policy"
		}
	}
	composer, ok := tables[0].(pushdown.Composer)
	if !ok {
		return catalog.Entry{}, "its source takes one table's work at a time"
	}
	table, whyNot := composer.Compose(tree, tables)
	if whyNot != "" {
		return catalog.Entry{}, whyNot
	}
	return catalog.Entry{Catalog: entries[0].Catalog, Name: table.Name(), Table: table, Unguarded: table}, ""
}

// resolve composes the tables as they are now. The entry has no table if the source no longer takes the tree.
func (c *Composed) resolve(ctx context.Context, tables *catalog.Catalog, who auth.Principal) (_ catalog.Entry, err error) {
	entries := make([]catalog.Entry, len(c.Tables))
	for i, table := range c.Tables {
		if entries[i], err = table.Resolve(ctx, tables, who); err != nil {
			return catalog.Entry{}, err
		}
	}
	entry, _ := Compose(c.Tree, entries)
	return entry, nil
}

// Tables returns those that the scan reads.
func (s *Scan) Tables() []TableRef {
	if s.Composed != nil {
		return s.Composed.Tables
	}
	return []TableRef{s.Table}
}
