package postgres

import (
	"cmp"
	"context"

	"flightgate/jdbc/internal/dialect"
)

// listRelations takes a view for opaque if it calls a function that may run a query:
// one that is not built in, and so has a dependency, and is not immutable.
const listRelations = `WITH named AS (
 SELECT c.oid, c.relkind, json_build_object('schema', n.nspname, 'table', c.relname) AS name FROM ` + servedRelations + `
), parents AS (
 SELECT inhrelid AS oid, json_agg(name) AS parents FROM pg_inherits JOIN named ON named.oid = inhparent GROUP BY 1
), uses AS (
 SELECT DISTINCT r.ev_class, d.refclassid, d.refobjid FROM pg_rewrite r
 JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid WHERE r.ev_type = '1' AND r.ev_class >= 16384
), reads AS (
 SELECT ev_class AS oid, json_agg(name) AS reads FROM uses
 JOIN named ON refclassid = 'pg_class'::regclass AND named.oid = refobjid GROUP BY 1
), opaque AS (
 SELECT DISTINCT ev_class AS oid, true AS opaque FROM uses
 LEFT JOIN pg_operator o ON refclassid = 'pg_operator'::regclass AND o.oid = refobjid
 JOIN pg_proc p ON p.oid = CASE WHEN refclassid = 'pg_proc'::regclass THEN refobjid ELSE o.oprcode::oid END WHERE p.provolatile <> 'i'
)
SELECT json_build_object('server', (SELECT system_identifier FROM pg_control_system()) || ' ' || current_database(),
 'relations', (SELECT json_agg(described) FROM (
  SELECT name, parents, reads, opaque, relkind IN ('v', 'm') AS derived
  FROM named LEFT JOIN parents USING (oid) LEFT JOIN reads USING (oid) LEFT JOIN opaque USING (oid)) described))`

// Realm leaves the host out, as one server may have many names, and replicas.
func (d *database) Realm() string {
	return "postgres:" + cmp.Or(d.config.Database, d.config.User) + "/"
}

func (c *conn) Relations(ctx context.Context) (string, []dialect.Relation, error) {
	var found struct {
		Server    string
		Relations []dialect.Relation
	}
	err := c.read(ctx, nil, collectJSON(&found, listRelations))
	return found.Server, found.Relations, err
}
