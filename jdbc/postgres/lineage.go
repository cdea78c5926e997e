package postgres

import (
	"cmp"
	"context"

	"flightgate/jdbc/internal/dialect"
)

// listRelations takes a view for opaque if it may read a table without depending on it.
// Only compiled functions and those of extensions are believed to be immutable. What is
// built in has no dependents, so the functions that run a query and the tables of
// statistics, which hold values, are sought in the view's stored tree.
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
), prying AS (
 SELECT ':(funcid (' || (SELECT string_agg(oid::text, '|') FROM pg_proc WHERE proname = ANY ('{query_to_xml,query_to_xml_and_xmlschema,
   table_to_xml,table_to_xml_and_xmlschema,schema_to_xml,schema_to_xml_and_xmlschema,database_to_xml,database_to_xml_and_xmlschema,ts_stat,ts_rewrite}'))
  || ')|relid (' || (SELECT string_agg(oid::text, '|') FROM pg_class WHERE relname = ANY ('{pg_stats,pg_stats_ext,pg_stats_ext_exprs,
   pg_statistic,pg_statistic_ext_data}')) || ')) ' AS pattern
), opaque AS (
 SELECT ev_class AS oid, true AS opaque FROM pg_rewrite WHERE ev_class >= 16384 AND ev_action::text ~ (SELECT pattern FROM prying)
 UNION SELECT ev_class, true FROM uses
 LEFT JOIN pg_operator o ON refclassid = 'pg_operator'::regclass AND o.oid = refobjid
 JOIN pg_proc p ON p.oid = CASE WHEN refclassid = 'pg_proc'::regclass THEN refobjid ELSE o.oprcode::oid END
 WHERE p.provolatile <> 'i' OR p.prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
  AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = 'pg_proc'::regclass AND e.objid = p.oid AND e.deptype = 'e')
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
