package postgres

import (
	"encoding/json"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// isNeverNull is true of a pg_attribute, a, whose NOT NULL has been checked. From
// version 18 the constraint may be NOT VALID, and older rows then hold NULLs.
const isNeverNull = `(a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint k
 WHERE k.conrelid = a.attrelid AND k.contype = 'n' AND k.conkey[1] = a.attnum AND NOT k.convalidated))`

// describeColumns gives a table's columns, and every type that they are made of.
const describeColumns = `WITH RECURSIVE columns AS (
 SELECT * FROM pg_attribute WHERE attrelid = (` + namedRelation + `) AND attnum > 0 AND NOT attisdropped
)` + describeThose

// describeThose follows a common table of rows of pg_attribute.
const describeThose = `, used (oid) AS (
 SELECT atttypid FROM columns
 UNION SELECT part FROM used JOIN pg_type t USING (oid), LATERAL (SELECT t.typbasetype UNION ALL SELECT t.typelem
  UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) parts (part) WHERE part <> 0
)
SELECT json_build_object('columns', (SELECT json_agg(described ORDER BY attnum) FROM (
 SELECT a.attnum, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS declared, a.atttypid::int8 AS oid,
  a.atttypmod AS modifier, a.attndims AS dimensions, ` + isNeverNull + ` AS notnull, o.collname AS collation,
  NOT coalesce(o.collisdeterministic, true) AS inexact,
  o.collnamespace = 'pg_catalog'::regnamespace AND (o.collname = 'C' OR o.collname = 'default' AND (SELECT datcollate IN ('C', 'POSIX')
   AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c' FROM pg_database d WHERE datname = current_database())) AS bytewise,
  EXISTS (SELECT FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indpred IS NULL AND i.indisvalid) AS indexed,
  EXISTS (SELECT FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indpred IS NULL
   AND i.indisvalid AND i.indisunique AND i.indnkeyatts = 1) AS "unique",
  (SELECT n_distinct FROM pg_stats WHERE schemaname = $1::name AND tablename = $2::name AND attname = a.attname
   ORDER BY inherited DESC LIMIT 1) AS "distinct"
 FROM columns a LEFT JOIN pg_collation o ON o.oid = a.attcollation
) described), 'types', (SELECT json_object_agg(oid, (SELECT json_build_object(
 'name', typname, 'qualified', format('%s.%I', typnamespace::regnamespace, typname),
 'base', typbasetype::int8, 'modifier', typtypmod, 'dimensions', typndims,
 'element', (SELECT e.oid::int8 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid),
 'labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
 'members', (SELECT json_agg(json_build_object('name', attname, 'oid', atttypid::int8, 'modifier', atttypmod, 'dimensions', attndims) ORDER BY attnum)
  FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
 FROM pg_type t WHERE t.oid = used.oid)) FROM used),
 'cents', scale(0::money::numeric), 'point', substring(1.5::money::text FROM '1(\D+)5'))`

// typeEntry is a type in the result of describeColumns.
type typeEntry struct {
	Name, Qualified string
	// Base, Modifier and Dimensions describe a domain, and Element an array.
	Base, Element uint32
	Modifier      int32
	Dimensions    int
	Labels        []string
	Members       []attribute
}

type description struct {
	Columns []attribute
	Types   map[uint32]typeEntry
	money
}

// collectColumns returns a command that describes a table's columns.
func collectColumns(into *[]attribute, name pushdown.TableName) command {
	return command{sql: describeColumns, parameters: []string{name.Schema, name.Table}, row: func(values [][]byte) error {
		var d description
		err := json.Unmarshal(values[0], &d)
		*into = d.resolve(d.Columns)
		return err
	}}
}

// resolve follows each attribute's type through domains and one array, down to a type of another kind.
func (d description) resolve(declared []attribute) []attribute {
	attributes, names := slices.Clone(declared), make([]string, len(declared))
	for i, a := range declared {
		names[i] = a.Name
	}
	for i, name := range pushdown.DistinctNames(names) {
		a, dimensions := &attributes[i], attributes[i].Dimensions
		a.Shown, a.Dimensions, a.Money, a.WireOID = name, 0, d.money, a.OID
		for t := d.Types[a.OID]; t.Base != 0 || t.Element != 0 && a.Dimensions == 0; t = d.Types[a.OID] {
			if t.Base != 0 {
				a.OID, a.Modifier, a.Domain, dimensions = t.Base, t.Modifier, true, max(dimensions, t.Dimensions)
			} else {
				a.OID, a.WireOID, a.Dimensions = t.Element, t.Element, min(max(dimensions, 1), maxDimensions)
			}
		}
		t := d.Types[a.OID]
		a.Base, a.Qualified, a.Labels, a.Members = t.Name, t.Qualified, t.Labels, d.resolve(t.Members)
		if t.Members != nil || strings.Contains(t.Name, ".") {
			a.Base = t.Qualified
		}
		if slices.ContainsFunc(a.Members, func(m attribute) bool { return !m.isBinary() && m.Labels == nil }) {
			a.Members = nil // so the row is read as text
		}
	}
	return attributes
}
