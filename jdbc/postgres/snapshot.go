package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// The server ends a transaction by itself this long after it expires, should the
// gateway hang or lose its network.
const expiryGrace = time.Minute

func (c *conn) Begin(ctx context.Context, query *pushdown.Snapshot) error {
	var rows [][]string
	idle := min(max(0, time.Until(query.Expires))+expiryGrace, 24*24*time.Hour) // the setting's maximum
	err := c.run(ctx, command{sql: beginSnapshot}, command{sql: pinSettings},
		command{sql: fmt.Sprint("SET LOCAL idle_in_transaction_session_timeout = ", idle.Milliseconds())},
		collect(&rows, "SELECT has_function_privilege(to_regprocedure('pg_export_snapshot()')::oid, 'EXECUTE')"))
	if c.begun, c.check = err == nil, checkUnchanged; c.begun {
		c.mayExport = rows[0][0] == "t"
	}
	return err
}

func (c *conn) End(ctx context.Context) error {
	c.begun = false
	return c.run(ctx, command{sql: "COMMIT"})
}

func (c *conn) Export(ctx context.Context) (string, error) {
	if !c.mayExport {
		return "", nil
	}
	var rows [][]string
	if err := c.run(ctx, collect(&rows, "SELECT pg_export_snapshot(), "+snapshotDigest)); err != nil {
		return "", err
	}
	return strings.Join(rows[0], " "), nil
}

func (c *conn) IsLost() bool {
	_ = c.socket.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := c.in.Peek(readBufferBytes) // past any parting message
	_ = c.socket.SetReadDeadline(time.Time{})
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// snapshot is an exported snapshot, which any connection to the server can adopt
// while the exporting transaction lasts.
type snapshot struct {
	name string
	// digest stands for its contents, as a name may recur after a restart.
	digest string
}

// snapshotNamed reads what Export returned, and gives nil for none.
func snapshotNamed(exported string) *snapshot {
	if name, digest, ok := strings.Cut(exported, " "); ok {
		return &snapshot{name, digest}
	}
	return nil
}

const snapshotDigest = "left(md5(txid_current_snapshot()::text), 16)"

// changedTables lists what the transaction has read that is no longer as the
// snapshot has it. TRUNCATE, rewrites, renames and changes of partitions ignore
// snapshots. Locking against them would block the database's own work for as
// long as a lease lasts, so they are detected: the catalog's tables follow the
// snapshot, while its functions see the present. A table that the transaction itself dropped has no visibility.
const changedTables = `SELECT present.identity
FROM pg_locks l CROSS JOIN LATERAL pg_identify_object('pg_class'::regclass,
 CASE WHEN pg_table_is_visible(l.relation) IS NOT NULL THEN l.relation END, 0) present
LEFT JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.relation >= 16384
 AND present.type IN ('table', 'materialized view', 'view') AND c.relpersistence IS DISTINCT FROM 't'
 AND (c.oid IS NULL OR c.relfilenode <> coalesce(pg_relation_filenode(c.oid), 0)
  OR present.name <> quote_ident(c.relname) OR present.schema <> c.relnamespace::regnamespace::text
  OR c.relkind = 'p' AND ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY 1)
   <> ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE level = 1 ORDER BY 1))`

var (
	checkUnchanged           = failIfChanged(pushdown.FailedPrecondition, "query")
	checkUnchangedSinceBegin = failIfChanged(pushdown.Aborted, "transaction")
)

func failIfChanged(code pushdown.Code, since pushdown.Public) command {
	return command{sql: changedTables, row: func(values [][]byte) error {
		return pushdown.Errorf(code, "%s was truncated, rewritten, replaced or repartitioned after the %s began; run the %s again", values[0], since, since)
	}}
}

var errLeaseEnded = pushdown.Errorf(pushdown.FailedPrecondition, "the query's PostgreSQL snapshot has ended: "+
	"its lease ran out or gave way to another query, or the server or gateway restarted; run the query again, "+
	"after SET lease = '10m' if its endpoints are read late or more than once")

// around makes commands run under the snapshot, or fail.
func (s *snapshot) around(commands []command) []command {
	return slices.Concat([]command{
		{sql: beginSnapshot},
		{sql: "SET TRANSACTION SNAPSHOT " + quoteText(s.name), refused: errLeaseEnded},
		{sql: "SELECT " + snapshotDigest, row: func(values [][]byte) error {
			if string(values[0]) != s.digest {
				return errLeaseEnded
			}
			return nil
		}},
	}, commands, []command{checkUnchanged})
}

// checkTypes fails if a column beneath a computed result has been retyped. The result
// would not show that, as it is cast to the type that is expected, which may round it.
func checkTypes(statement dialect.Statement) (checks []command) {
	reads := statement.Reads
	if reads == nil && slices.Contains(statement.Columns, nil) {
		reads = []dialect.Statement{statement}
	}
	for _, read := range reads {
		var retyped []string
		for _, column := range read.Used {
			a := column.Data.(attribute)
			retyped = append(retyped, "attname = "+quoteText(a.Name)+" AND format_type(atttypid, atttypmod) <> "+quoteText(a.Declared))
		}
		if len(retyped) > 0 {
			checks = append(checks, command{
				sql:        "SELECT attname::text FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND (" + strings.Join(retyped, " OR ") + ")",
				parameters: []string{read.Table.From},
				row: func(values [][]byte) error {
					return pushdown.Errorf(pushdown.FailedPrecondition, "column %q: its type has changed; run the query again", values[0])
				},
			})
		}
	}
	return checks
}

func checkNeverNull(statement dialect.Statement) (checks []command) {
	for _, column := range statement.NeverNull {
		checks = append(checks, command{
			sql:        "SELECT FROM pg_attribute a WHERE attrelid = $1::text::regclass AND attname = $2::text::name AND NOT " + isNeverNull,
			parameters: []string{statement.Table.From, column.Name},
			row:        func([][]byte) error { return dialect.NowNullable(column) },
		})
	}
	return checks
}
