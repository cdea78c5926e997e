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

// isNeverNull is true of a pg_attribute, a, whose NOT NULL has been checked. From
// version 18 the constraint may be NOT VALID, and older rows then hold NULLs.
const isNeverNull = `(a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint k
 WHERE k.conrelid = a.attrelid AND k.contype = 'n' AND k.conkey[1] = a.attnum AND NOT k.convalidated))`

// describeColumns follows each column's type through domains and one array,
// down to a type of another kind.
const describeColumns = `WITH RECURSIVE step AS (
 SELECT attnum, atttypid AS type, atttypmod AS modifier, attndims::int AS declared, false AS listed, 0 AS depth
 FROM pg_attribute WHERE attrelid = (` + namedRelation + `) AND attnum > 0 AND NOT attisdropped
 UNION ALL
 SELECT s.attnum, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
  CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE s.modifier END,
  CASE WHEN s.listed THEN s.declared ELSE greatest(s.declared, t.typndims) END, s.listed OR t.typtype <> 'd', s.depth + 1
 FROM step s JOIN pg_type t ON t.oid = s.type
 WHERE t.typtype = 'd' OR NOT s.listed AND t.oid = (SELECT typarray FROM pg_type WHERE oid = t.typelem)
)
SELECT json_agg(described ORDER BY attnum) FROM (
 SELECT DISTINCT ON (s.attnum) s.attnum, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS declared,
  s.type::int8 AS oid, t.typname AS base, s.modifier, CASE WHEN s.listed THEN greatest(s.declared, 1) ELSE 0 END AS dimensions,
  s.depth > s.listed::int AS domain, ` + isNeverNull + ` AS notnull, o.collname AS collation,
  NOT coalesce(o.collisdeterministic, true) AS inexact,
  o.collnamespace = 'pg_catalog'::regnamespace AND (o.collname = 'C' OR o.collname = 'default' AND (SELECT datcollate IN ('C', 'POSIX')
   AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c' FROM pg_database d WHERE datname = current_database())) AS bytewise,
  EXISTS (SELECT FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indpred IS NULL AND i.indisvalid) AS indexed,
  EXISTS (SELECT FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indpred IS NULL
   AND i.indisvalid AND i.indisunique AND i.indnkeyatts = 1) AS "unique",
  (SELECT n_distinct FROM pg_stats WHERE schemaname = $1::name AND tablename = $2::name AND attname = a.attname
   ORDER BY inherited DESC LIMIT 1) AS "distinct"
 FROM step s JOIN pg_attribute a ON a.attrelid = (` + namedRelation + `) AND a.attnum = s.attnum
 JOIN pg_type t ON t.oid = s.type LEFT JOIN pg_collation o ON o.oid = a.attcollation
 ORDER BY s.attnum, s.depth DESC
) described`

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

func (r relation) quoted() string { return quoteName(r.Schema) + "." + quoteName(r.Name) }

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
	var rows [][]string
	err := c.read(ctx, nil, collect(&rows, "SELECT n.nspname, c.relname FROM "+servedRelations+" ORDER BY 1, 2"))
	names := make([]pushdown.TableName, len(rows))
	for i, row := range rows {
		names[i] = pushdown.TableName{Schema: row[0], Table: row[1]}
	}
	return names, err
}

func (c *conn) Describe(ctx context.Context, name pushdown.TableName) (*dialect.Table, error) {
	missing := pushdown.Errorf(pushdown.NotFound, "table %s.%s does not exist", name.Schema, name.Table)
	if !isStorable(name.Schema) || !isStorable(name.Table) {
		return nil, missing
	}
	var members family
	var attributes []attribute
	if err := c.read(ctx, nil,
		collectJSON(&members, describeFamily, name.Schema, name.Table),
		collectJSON(&attributes, describeColumns, name.Schema, name.Table),
	); err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, missing
	}
	table := &dialect.Table{Name: name, From: members[0].quoted(), Data: members, IsView: !members.isStored() || members[0].Kind == "m"}
	for _, member := range members {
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
		if isForeign {
			// The other server compares in its own collation, whatever is declared here.
			a.Bytewise, a.Inexact = false, true
		}
		a.Distinct = max(a.Distinct, -a.Distinct*float64(table.Rows))
		column := c.database.column(a)
		if isForeign && a.Collation == "C" {
			column.Term = dialect.Term{} // COLLATE keeps work on this server only if it differs from the column's
		}
		table.Columns = append(table.Columns, column)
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
	var rows [][]string
	if err := c.read(ctx, nil, collect(&rows, "SELECT name FROM pg_timezone_names")); err != nil {
		return err
	}
	zones := map[string]bool{}
	for _, row := range rows {
		zones[row[0]] = strings.Contains(row[0], "/")
	}
	c.database.zones.Store(&zones)
	return nil
}
