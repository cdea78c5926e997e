package postgres

import (
	"context"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const servedRelations = `pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname <> 'information_schema' AND NOT starts_with(n.nspname::text, 'pg_')`

// namedRelation compares as text too, because a name is cut to 63 bytes.
const namedRelation = `SELECT c.oid FROM ` + servedRelations + `
 AND n.nspname = $1::text::name AND c.relname = $2::text::name AND n.nspname::text = $1 AND c.relname::text = $2`

// describeFamily lists a relation, then every table that a scan of it includes.
const describeFamily = `WITH RECURSIVE family AS (
 SELECT oid, true AS root FROM (` + namedRelation + `) named
 UNION SELECT inhrelid, false FROM family JOIN pg_inherits i ON inhparent = family.oid
 WHERE to_jsonb(i) ->> 'inhdetachpending' IS DISTINCT FROM 'true'
)
SELECT json_agg(described ORDER BY root DESC, schema, name) FROM (
 SELECT root, n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.relrowsecurity AS secured,
  c.reltuples AS tuples, c.relpages AS analyzed, current_setting('block_size')::int AS pagebytes,
  coalesce(pg_relation_size(c.oid), 0) AS bytes, coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0) AS toasted,
  c.relam = (SELECT oid FROM pg_am WHERE amname = 'heap') AS heap,
  has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AS readable
 FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
 WHERE c.relpersistence <> 't'
) described`

// relation is a row of describeFamily.
type relation struct {
	Schema, Name, Kind      string
	Secured, Heap, Readable bool
	// Tuples were counted when the heap had Analyzed pages.
	Tuples, Analyzed          float64
	PageBytes, Bytes, Toasted int64
}

func (r relation) name() pushdown.TableName {
	return pushdown.TableName{Schema: r.Schema, Table: r.Name}
}

func (r relation) pages() int64 { return r.Bytes / r.PageBytes }

// rows scales the last count to the present size, as PostgreSQL's planner does.
func (r relation) rows() int64 {
	const guessedRowBytes = 100
	switch {
	case r.Kind == "f":
		return max(0, int64(r.Tuples))
	case r.Tuples > 0 && r.Analyzed > 0:
		return int64(r.Tuples / r.Analyzed * float64(r.pages()))
	}
	return r.Bytes / guessedRowBytes
}

// family is a table's Data.
type family []relation

// isStored reports whether all rows lie in this database's own tables.
func (f family) isStored() bool {
	return !slices.ContainsFunc(f, func(r relation) bool { return r.Kind == "v" || r.Kind == "f" })
}

func (c *conn) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	rows, err := c.texts(ctx, "SELECT n.nspname, c.relname FROM "+servedRelations+" ORDER BY 1, 2")
	return dialect.NamesOf(rows), err
}

func (c *conn) Schemas(ctx context.Context) ([]string, error) {
	rows, err := c.texts(ctx, "SELECT nspname FROM pg_namespace WHERE nspname <> 'information_schema' AND NOT starts_with(nspname::text, 'pg_') ORDER BY 1")
	return slices.Concat(rows...), err
}

func (c *conn) Describe(ctx context.Context, name pushdown.TableName) (*dialect.Table, error) {
	if !isStorable(name.Schema) || !isStorable(name.Table) {
		return nil, nil
	}
	var members family
	var attributes []attribute
	if err := c.read(ctx, nil,
		collectJSON(&members, describeFamily, name.Schema, name.Table),
		collectColumns(&attributes, name),
	); err != nil || len(members) == 0 {
		return nil, err
	}
	table := &dialect.Table{Name: name, From: qualified(name), Data: members, IsView: !members.isStored() || members[0].Kind == "m"}
	for i, member := range members {
		if i > 0 {
			table.Descendants = append(table.Descendants, member.name())
		}
		if member.Kind == "f" && members[0].Kind != "f" {
			table.ForeignPart = member.Name
		}
		table.Rows += member.rows()
		table.Bytes += member.Bytes + member.Toasted
	}
	isForeign := slices.ContainsFunc(members, func(r relation) bool { return r.Kind == "f" })
	for _, a := range attributes {
		// Foreign tables do not enforce NOT NULL, and heirs may drop it.
		a.NotNull = a.NotNull && members.isStored() && (len(members) == 1 || members[0].Kind == "p")
		if a.Foreign = isForeign; isForeign {
			// The other server compares in its own collation, whatever is declared here.
			a.Bytewise, a.Inexact = false, true
		}
		a.Distinct = max(a.Distinct, -a.Distinct*float64(table.Rows))
		table.Columns = append(table.Columns, c.database.column(a))
	}
	if slices.ContainsFunc(attributes, func(a attribute) bool { return a.Base == "timestamptz" }) {
		return table, c.learnZones(ctx)
	}
	return table, nil
}

// learnZones finds the time zones that work can be pushed in. A name without a
// slash may mean a fixed offset to PostgreSQL, and a region to DuckDB.
func (c *conn) learnZones(ctx context.Context) error {
	if c.database.zones.Load() != nil {
		return nil
	}
	rows, err := c.texts(ctx, "SELECT name FROM pg_timezone_names")
	if err != nil {
		return err
	}
	zones := map[string]bool{}
	for _, row := range rows {
		zones[row[0]] = strings.Contains(row[0], "/")
	}
	c.database.zones.Store(&zones)
	return nil
}

// listKeys leaves out the copies of a foreign key that PostgreSQL makes for
// each partition of the table it refers to.
const listKeys = `WITH rule (code, name) AS (
 VALUES ('a', 'NO ACTION'), ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'), ('d', 'SET DEFAULT'))
SELECT part.position::text, k.conname, own_schema.nspname, own.relname, a.attname,
 i.relname, other_schema.nspname, other.relname, b.attname,
 (SELECT name FROM rule WHERE code = k.confupdtype::text), (SELECT name FROM rule WHERE code = k.confdeltype::text)
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY part (own, other, position)
JOIN pg_class own ON own.oid = k.conrelid JOIN pg_namespace own_schema ON own_schema.oid = own.relnamespace
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = part.own
LEFT JOIN pg_class other ON other.oid = k.confrelid LEFT JOIN pg_namespace other_schema ON other_schema.oid = other.relnamespace
LEFT JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = part.other
LEFT JOIN pg_class i ON i.oid = k.conindid
WHERE k.contype IN ('p', 'f') AND (` + namedRelation + `) IN (k.conrelid, k.confrelid)
 AND NOT EXISTS (SELECT FROM pg_constraint parent WHERE parent.oid = k.conparentid AND parent.conrelid = k.conrelid)`

func (c *conn) Keys(ctx context.Context, name pushdown.TableName) ([][]string, error) {
	return c.texts(ctx, listKeys, name.Schema, name.Table)
}
