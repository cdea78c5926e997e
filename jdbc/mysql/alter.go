package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// An index holds at most keyBytes of a row, and no column but text or a blob takes more than fixedBytes.
const (
	keyBytes   = 3072
	fixedBytes = 144
)

func (*server) Default(field arrow.Field, value pushdown.Default) (string, error) {
	switch kind := pushdown.TypeOf(field).Kind; {
	case kind.IsBytes():
		// A long column's default must be an expression. The server prints that and parses it again, which spoils all but plain text.
		switch text, data := string(value.Value.Data), fmt.Sprintf("UNHEX('%X')", value.Value.Data); {
		case kind == pushdown.Blob:
			return "(" + data + ")", nil
		case quoteText(text) == "'"+text+"'" && utf8.RuneCountInString(text) == len(text):
			return "(" + quoteText(text) + ")", nil
		default:
			return "(" + asText(data) + ")", nil
		}
	case !value.IsNow:
		return declaration{}.constant(value.Value)
	case kind.IsZoned():
		return "CURRENT_TIMESTAMP(6)", nil
	case kind == pushdown.Date:
		return "(UTC_DATE())", nil
	}
	return "(UTC_TIMESTAMP(6))", nil
}

// declare completes the types of a change's columns, for the server at hand.
func (t *transaction) declare(change dialect.Change) error {
	// Only a collation with no padding tells 'a' from 'a '.
	server, err := t.Texts("SELECT 0 /*M!100700 + 1 */, COALESCE(/*M! 'utf8mb4_nopad_bin', */ 'utf8mb4_0900_bin')")
	if err != nil {
		return err
	}
	room := keyRoom(change)
	for _, field := range change.Schema.Fields() {
		declared := change.Types[field.Name]
		switch kept, kind := change.Columns[field.Name], pushdown.TypeOf(field).Kind; {
		case kept != nil:
			if collation := kept.Data.(declaration).collation; collation != "" {
				declared += " COLLATE " + quoteName(collation)
			}
		case kind == pushdown.UUID && server[0][0] == "1":
			declared = "UUID"
		case kind == pushdown.Varchar && room[field.Name] > 0:
			declared = fmt.Sprintf("VARCHAR(%d) COLLATE %s", room[field.Name]/4, server[0][1])
		case kind == pushdown.Blob && room[field.Name] > 0:
			declared = fmt.Sprintf("VARBINARY(%d)", room[field.Name])
		case kind == pushdown.Varchar: // whatever the table's own character set
			declared += " COLLATE utf8mb4_bin"
		}
		if change.Types[field.Name] = declared; !slices.Contains(change.Constraints.NotNull, field.Name) {
			change.Types[field.Name] += " NULL" // which a TIMESTAMP may not be by default
		}
	}
	return nil
}

// keyRoom shares each key's bytes out among its text and blobs.
func keyRoom(change dialect.Change) map[string]int {
	room := map[string]int{}
	for _, key := range append(slices.Clip(change.Constraints.Unique), change.Constraints.PrimaryKey) {
		long := slices.DeleteFunc(slices.Clone(key), func(name string) bool { return !strings.HasPrefix(change.Types[name], "LONG") })
		for _, name := range long {
			share := (keyBytes - fixedBytes*(len(key)-len(long))) / len(long)
			room[name] = min(cmp.Or(room[name], share), share)
		}
	}
	return room
}

func (t *transaction) alter(change string) error {
	return t.decide("ALTER TABLE " + qualified(t.Name) + " " + change)
}

func (t *transaction) AddColumn(column dialect.Change) error {
	if err := t.declare(column); err != nil {
		return err
	}
	return t.alter("ADD COLUMN " + strings.Join(column.Elements(quoteName), ", ADD "))
}

func (t *transaction) DropColumn(column string) error {
	parts, err := t.conn.about(t.ctx, t.Name, "index_name, column_name", "statistics", " ORDER BY index_name")
	for _, part := range parts {
		if part[1] == column && slices.ContainsFunc(parts, func(other []string) bool { return other[0] == part[0] && other[1] != column }) {
			return dialect.SharedWith(column, "index "+quoteName(part[0]))
		}
	}
	if err := cmp.Or(err, t.checkUnnamed(column)); err != nil {
		return err
	}
	return t.alter("DROP COLUMN " + quoteName(column))
}

func (t *transaction) RenameColumn(column, to string) error {
	if err := t.checkUnnamed(column); err != nil {
		return err
	}
	return t.alter("RENAME COLUMN " + quoteName(column) + " TO " + quoteName(to))
}

// checkUnnamed refuses a column that a view or a trigger names, as the server would leave them broken.
func (t *transaction) checkUnnamed(column string) error {
	views, err := t.Texts("SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE INSTR(view_definition, " + quoteText(quoteName(t.Name.Table)) + ")")
	if err != nil {
		return err
	}
	for _, view := range views {
		if strings.Contains(view[2], qualified(t.Name)) && strings.Contains(view[2], "."+quoteName(column)) {
			return dialect.SharedWith(column, "view "+view[0]+"."+view[1])
		}
	}
	triggers, err := t.Texts("SELECT trigger_name, action_statement FROM information_schema.triggers" +
		" WHERE event_object_schema = " + quoteText(t.Name.Schema) + " AND event_object_table = " + quoteText(t.Name.Table))
	named := regexp.MustCompile(`(?i)\b(?:new|old)\x60?\s*\.\s*(?:` + regexp.QuoteMeta(quoteName(column)) + `|` + regexp.QuoteMeta(column) + `(?:[^\pL\pN_$]|$))`)
	for _, trigger := range triggers {
		if named.MatchString(trigger[1]) {
			return dialect.SharedWith(column, "trigger "+quoteName(trigger[0]))
		}
	}
	return err
}

func (t *transaction) RenameTable(to string) error {
	return t.alter("RENAME TO " + qualified(pushdown.TableName{Schema: t.Name.Schema, Table: to}))
}

func (t *transaction) CreateSchema() error {
	if err := t.conn.server.CheckNames(t.Name.Schema, []string{t.Name.Schema}); err != nil {
		return err
	}
	return t.decide("CREATE DATABASE " + quoteName(t.Name.Schema) + " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
}

// listContents give the database, kind and name of all that DROP DATABASE would take or break.
var listContents = []string{
	"SELECT table_schema, 'table', table_name FROM information_schema.tables WHERE table_schema = %s",
	"SELECT routine_schema, 'routine', routine_name FROM information_schema.routines WHERE routine_schema = %s",
	"SELECT event_schema, 'event', event_name FROM information_schema.events WHERE event_schema = %s",
	`SELECT unique_constraint_schema, 'a table that is referred to by', CONCAT(constraint_schema, '.', table_name) FROM information_schema.referential_constraints
 WHERE unique_constraint_schema = %s AND CAST(constraint_schema AS BINARY) <> CAST(unique_constraint_schema AS BINARY)`,
}

// DropSchema looks first, as the server drops a database whatever it holds.
func (t *transaction) DropSchema(tables []pushdown.TableName) error {
	schema := t.Name.Schema
	rows, err := t.Texts("SHOW GRANTS")
	if err != nil {
		return err
	}
	if granted := parseGrants(slices.Concat(rows...)); !granted.cover(schema, "EVENT") || !granted.cover(schema, "ALTER ROUTINE") {
		return pushdown.Errorf(pushdown.FailedPrecondition, "it may have routines or events that the gateway's account is not shown, which would be dropped too; "+
			"run GRANT ALTER ROUTINE, EVENT ON %s.* TO %s", quoteName(schema), granted.account)
	}
	for _, list := range listContents {
		contents, err := t.Texts(fmt.Sprintf(list, quoteText(schema)))
		if err != nil {
			return err
		}
		for _, each := range contents {
			isNamed := each[1] == "table" && (each[2] == dialect.BatchTableName || slices.Contains(tables, pushdown.TableName{Schema: schema, Table: each[2]}))
			if each[0] == schema && !isNamed {
				return pushdown.Errorf(pushdown.FailedPrecondition, "it still has %s %q; drop that first", pushdown.Public(each[1]), each[2])
			}
		}
	}
	return t.decide("DROP DATABASE " + quoteName(schema))
}
