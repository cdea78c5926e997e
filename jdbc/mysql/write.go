package mysql

import (
	"slices"
	"strings"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// tableOptions make a table that can undo a write, and compares text by its bytes.
const tableOptions = " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

func (s *server) CheckNames(schema string, names []string) error {
	if !s.serves(strings.ToLower(schema)) {
		return pushdown.Errorf(pushdown.PermissionDenied, "a system schema cannot be written")
	}
	for _, name := range names {
		if !canBeName(name) || strings.TrimSpace(name) != name {
			return pushdown.Errorf(pushdown.InvalidArgument,
				"%q cannot be a name in MySQL, which takes 1 to 64 characters, with no NUL, emoji or space at either end", name)
		}
	}
	return nil
}

func qualified(name pushdown.TableName) string {
	return quoteName(name.Schema) + "." + quoteName(name.Table)
}

func (t *transaction) Drop() error { return t.decide("DROP TABLE " + qualified(t.Name)) }

// BatchTable reads with a lock, which in InnoDB also waits for an uncommitted row.
// Creating the table commits the transaction, while that is still empty.
func (t *transaction) BatchTable(stream string) (dialect.BatchTable, error) {
	t.committed = t.committed && stream == "" // a record that follows a rename needs a commit of its own
	name := pushdown.TableName{Schema: t.Name.Schema, Table: dialect.BatchTableName}
	found, err := t.conn.about(t.ctx, name, "table_type", "tables", "")
	return dialect.BatchTable{
		From: qualified(name), Stream: quoteText(stream), Table: quoteText(t.Name.Table), Exists: len(found) > 0,
		Options: tableOptions, Lock: " FOR UPDATE", OnConflict: "ON DUPLICATE KEY UPDATE batch_id = batch_id",
	}, err
}

func (t *transaction) Lock() ([]dialect.Column, error) {
	if t.Verb == dialect.Drop { // which the server checks by itself, under its own lock
		return nil, nil
	}
	if _, err := t.Texts("SELECT 1 FROM " + qualified(t.Name) + " LIMIT 0"); err != nil {
		return nil, err
	}
	columns, err := t.conn.columns(t.ctx, t.Name)
	if t.described[t.Name] = columns; err == nil && t.Verb&(dialect.Replace|dialect.Alter) == 0 {
		err = t.checkEngine()
	}
	if err == nil && t.Rewrites && t.Verb != dialect.Edit {
		err = t.lockRows(columns)
	}
	return columns, err
}

func (t *transaction) checkEngine() error {
	engines, err := t.conn.about(t.ctx, t.Name, "engine, (SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)", "tables t", "")
	switch {
	case err != nil:
		return err
	case len(engines) == 0:
		return dialect.ErrChanged
	case engines[0][1] != "YES":
		return pushdown.Errorf(pushdown.FailedPrecondition, "its engine, %s, cannot undo a failed write; convert it to InnoDB", engines[0][0])
	}
	return nil
}

// lockRows locks every row and the gaps between them. LOCK TABLES would keep out
// the write's own query too.
func (t *transaction) lockRows(columns []dialect.Column) error {
	summary := "SUM(1)"
	if t.Verb == dialect.Replace {
		summary = sumOf(digestOf("", columns))
	}
	rows, err := t.Texts("SELECT " + summary + " FROM " + qualified(t.Name) + " USE INDEX () FOR UPDATE")
	if err != nil {
		return err
	}
	if t.digest != nil && !slices.Equal(t.digest, rows[0]) {
		return pushdown.Errorf(pushdown.Aborted, "another connection changed its rows during the write; run it again, or use INSERT OVERWRITE")
	}
	t.digest = rows[0]
	return nil
}

// longestInfo is where the process list cuts a statement off.
const longestInfo = 65535

// Obstructs cannot see who waits for whom, so it goes by the tables that a waiting read names.
func (t *transaction) Obstructs() (bool, error) {
	rows, err := t.Texts("SELECT info FROM information_schema.processlist WHERE time > 0 AND state = 'Waiting for table metadata lock'" +
		" AND info LIKE '/* flightgate % */ SELECT %'")
	return slices.ContainsFunc(rows, func(row []string) bool {
		return len(row[0]) >= longestInfo ||
			slices.ContainsFunc(t.Reads, func(name pushdown.TableName) bool { return strings.Contains(row[0], qualified(name)) })
	}), err
}

// widestOffset is the most minutes by which MariaDB lets a session be ahead of UTC.
const widestOffset = 13 * 60

func (t *transaction) Insert(change dialect.Change) error {
	offset, err := t.serverOffset()
	if err != nil {
		return err
	}
	return t.at(offset, func() error { return t.conn.insert(t.ctx, qualified(t.Name), change, offset) })
}

// serverOffset is how far the server's own clock is ahead of UTC, which defaults and triggers should see.
// It stands for the zone, in which one text may name two instants.
func (t *transaction) serverOffset() (time.Duration, error) {
	ahead, err := t.Texts("SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', @@global.time_zone))")
	if err != nil {
		return 0, err
	}
	return time.Duration(min(number(ahead[0][0]), widestOffset)) * time.Minute, nil
}

// at runs a change in a session that is ahead of UTC by offset.
func (t *transaction) at(offset time.Duration, change func() error) error {
	if offset == 0 {
		return change()
	}
	if err := t.run("SET time_zone = '" + time.Time{}.In(time.FixedZone("", int(offset.Seconds()))).Format("-07:00") + "'"); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return t.run("SET time_zone = '+00:00'")
}

func isView(tableType string) bool {
	return strings.Contains(tableType, "VIEW") || tableType == "SEQUENCE"
}
