package postgres

import (
	"slices"

	"flightgate/pushdown"
)

// snapshot is an exported snapshot, which any connection to the server can adopt
// while the exporting transaction lasts.
type snapshot struct {
	Name string `json:"n"`
	// Digest stands for its contents, as a name may recur after a restart.
	Digest string `json:"d"`
}

// partData is what a part carries.
type partData struct {
	snapshot
	// Serial tells the parts of a lease apart.
	Serial int `json:"i"`
}

const snapshotDigest = "left(md5(txid_current_snapshot()::text), 16)"

// changedTables lists what the transaction has read that is no longer as the
// snapshot has it. TRUNCATE, rewrites, renames and changes of partitions ignore
// snapshots. Locking against them would block the database's own work for as
// long as tickets last, so they are detected: the catalog's tables follow the
// snapshot, while its functions see the present.
const changedTables = `SELECT present.identity
FROM pg_locks l CROSS JOIN LATERAL pg_identify_object('pg_class'::regclass, l.relation, 0) present
LEFT JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.relation >= 16384
 AND present.type IN ('table', 'materialized view', 'view')
 AND (c.oid IS NULL OR c.relfilenode <> coalesce(pg_relation_filenode(c.oid), 0)
  OR present.name <> quote_ident(c.relname) OR present.schema <> c.relnamespace::regnamespace::text
  OR c.relkind = 'p' AND ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY 1)
   <> ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE level = 1 ORDER BY 1))`

var errLeaseEnded = pushdown.Errorf(pushdown.FailedPrecondition, "the query's PostgreSQL snapshot has ended: "+
	"its lease expired or gave way to another query, or the server or gateway restarted; run the query again")

// around makes commands run under the snapshot, or fail.
func (s *snapshot) around(commands []command) []command {
	return slices.Concat([]command{
		{sql: "SET TRANSACTION SNAPSHOT " + quoteText(s.Name), refused: errLeaseEnded},
		{sql: "SELECT " + snapshotDigest, row: func(values [][]byte) error {
			if string(values[0]) != s.Digest {
				return errLeaseEnded
			}
			return nil
		}},
	}, commands, []command{
		{sql: changedTables, row: func(values [][]byte) error {
			return pushdown.Errorf(pushdown.FailedPrecondition,
				"%s was truncated, rewritten, replaced or repartitioned after the query began; run the query again", values[0])
		}},
	})
}
