package postgres

import (
	"context"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// listDependencies gives each dependency's kind and name. A DELETE reaches the whole family, and
// a foreign key to a partitioned table has a row for each partition. In tgtype,
// 1 is FOR EACH ROW, 4 is INSERT and 8 is DELETE; in ev_type, 3 is INSERT and 4 is DELETE.
// Before version 15, tgisinternal also marks a partition's copy of a user's trigger.
const listDependencies = `WITH RECURSIVE root AS (SELECT * FROM pg_class WHERE oid = $1::text::regclass),
family AS (SELECT oid FROM root UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid),
keys AS (
 SELECT conrelid::regclass::text AS child, conrelid IN (TABLE family) AS own, confdeltype IN ('c', 'n', 'd') AS acts
 FROM pg_constraint WHERE contype = 'f' AND confrelid IN (TABLE family)
),
triggers AS (
 SELECT t.*, tgrelid = root.oid AS own FROM pg_trigger t, root
 WHERE tgrelid IN (TABLE family) AND NOT EXISTS (SELECT FROM pg_constraint k WHERE k.oid = tgconstraint AND contype <> 't')
),
rules AS (SELECT rulename, ev_type, ev_enabled FROM pg_rewrite JOIN root ON ev_class = root.oid),
columns AS (SELECT a.* FROM pg_attribute a JOIN root ON attrelid = root.oid WHERE attnum > 0 AND NOT attisdropped)
SELECT 'reference', child COLLATE "C" FROM keys WHERE NOT own
UNION SELECT CASE WHEN own THEN 'self cascade' ELSE 'cascade' END, child FROM keys WHERE acts
UNION SELECT 'heir', inhrelid::regclass::text FROM pg_inherits JOIN root ON inhparent = root.oid WHERE relkind <> 'p'
UNION SELECT 'parent', inhparent::regclass::text FROM pg_inherits JOIN root ON inhrelid = root.oid
UNION SELECT 'partitions', '' FROM root WHERE relkind = 'p'
UNION SELECT 'trigger', tgname::text FROM triggers
UNION SELECT 'delete trigger', tgname::text FROM triggers WHERE tgtype & 8 <> 0 AND tgenabled <> 'D' AND (own OR tgtype & 1 <> 0)
UNION SELECT 'insert trigger', tgname::text FROM triggers WHERE tgtype & 4 <> 0 AND tgenabled <> 'D' AND (own OR tgtype & 1 <> 0)
UNION SELECT 'publication', pubname::text FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid JOIN root ON prrelid = root.oid
UNION SELECT 'rule', rulename::text FROM rules
UNION SELECT 'write rule', rulename::text FROM rules WHERE ev_type IN ('3', '4') AND ev_enabled <> 'D'
UNION SELECT 'row security', '' FROM root WHERE relrowsecurity OR EXISTS (SELECT FROM pg_policy WHERE polrelid = root.oid)
UNION SELECT 'row filter', '' FROM root WHERE row_security_active(oid)
UNION SELECT 'constraint', conname::text FROM pg_constraint JOIN root ON conrelid = root.oid WHERE contype <> 'n'
UNION SELECT 'constraint', indexrelid::regclass::text FROM pg_index JOIN root ON indrelid = root.oid WHERE indisunique
UNION SELECT 'constraint', conname::text FROM pg_constraint JOIN columns ON contypid = atttypid
UNION SELECT 'not null', attname::text FROM columns JOIN pg_type t ON t.oid = atttypid WHERE attnotnull OR typnotnull
UNION SELECT 'generated', attname::text FROM columns WHERE attgenerated <> ''
UNION SELECT 'unreadable', attname::text FROM columns WHERE NOT has_column_privilege(attrelid, attnum, 'SELECT')
ORDER BY 2`

func (t *transaction) Dependencies() ([]dialect.Dependency, error) {
	var rows [][]string
	err := t.run(collect(&rows, listDependencies, qualified(t.Name)))
	if err == nil && t.hasSnapshot && t.sealed != t.Name && t.Verb&(dialect.Overwrite|dialect.OverwritePart|dialect.Replace) != 0 {
		err = t.checkNoneAdded()
	}
	return dialect.DependenciesOf(rows), err
}

const (
	listFamily = `WITH RECURSIVE family (oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid)
SELECT array_agg(oid) FROM family`
	listDependents = `SELECT coalesce(array_agg(classid), '{}'), coalesce(array_agg(objid), '{}') FROM pg_depend
WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ($1::text::oid[])`
	// What the transaction has itself dropped has no description.
	findAdded = `SELECT pg_describe_object(class, object, 0) FROM unnest($1::text::oid[], $2::text::oid[]) AS present (class, object)
WHERE NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = object)`
)

// checkNoneAdded asks another connection what depends on the table. The catalog that the
// transaction reads is its snapshot's, but a key or a trigger that is newer acts all the same.
func (t *transaction) checkNoneAdded() error {
	ctx, cancel := context.WithTimeout(t.ctx, dialect.LockWait) // as a pooler may have no connection to spare
	defer cancel()
	var family, present, added [][]string
	if err := t.run(collect(&family, listFamily, qualified(t.Name))); err != nil {
		return err
	}
	other, err := t.conn.database.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = other.Close() }()
	if present, err = other.texts(ctx, listDependents, family[0][0]); err == nil {
		err = t.run(collect(&added, findAdded, present[0]...))
	}
	for _, row := range added {
		if row[0] != "" {
			return pushdown.Errorf(pushdown.Aborted, "%s was added after the transaction began; run the transaction again", row[0])
		}
	}
	return err
}

// checkNoNewerHeir fails if commands that lock a table reach one that has begun to inherit from it since the
// snapshot. Its rows may be older than that, so a DELETE would take them, though no earlier read saw them.
func checkNoNewerHeir(table pushdown.TableName, lock []command) []command {
	const held, each = " FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384", "relation::text || mode"
	return slices.Concat([]command{{sql: "SELECT set_config('flightgate.held', ARRAY(SELECT " + each + held + ")::text, true)"}}, lock, []command{{
		sql:        "SELECT relation::regclass::text" + held + " AND " + each + " <> ALL (current_setting('flightgate.held')::text[]) AND relation <> ALL ((" + listFamily + ")::oid[])",
		parameters: []string{qualified(table)},
		row: func(values [][]byte) error {
			return pushdown.Errorf(pushdown.Aborted, "table %s began to inherit from it after the transaction began; run the transaction again", values[0])
		},
	}})
}
