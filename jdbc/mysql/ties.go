package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (*server) Overlaps(a, b *dialect.Table) bool { return a.Name == b.Name }

// Ties lists what the account is shown. Delete guards against the rest.
func (t *transaction) Ties() (ties []dialect.Tie, err error) {
	if t.Verb == dialect.Drop {
		return nil, nil
	}
	lists := []func() ([]dialect.Tie, error){t.hiddenColumns, t.references, t.triggers}
	if t.Verb == dialect.Replace {
		lists = append(lists, t.constraints, t.storage)
	}
	for _, list := range lists {
		some, err := list()
		if err != nil {
			return nil, err
		}
		ties = append(ties, some...)
	}
	return ties, nil
}

func (t *transaction) hiddenColumns() ([]dialect.Tie, error) {
	_, err := t.conn.texts(t.ctx, t.conn.tag+"SELECT * FROM "+qualified(t.Name)+" LIMIT 0")
	if pushdown.CodeOf(err) == pushdown.PermissionDenied {
		return []dialect.Tie{{Kind: dialect.Undescribed}}, nil
	}
	return nil, err
}

func (t *transaction) references() (ties []dialect.Tie, err error) {
	// MariaDB opens every table to list the keys, so it is spared where it can be.
	indexes, err := t.conn.about(t.ctx, t.Name, "index_name", "statistics", "")
	if len(indexes) == 0 { // and no key can refer to it
		return nil, err
	}
	keys, err := t.Texts("SELECT constraint_schema, table_name, delete_rule FROM information_schema.referential_constraints" +
		" WHERE unique_constraint_schema = " + quoteText(t.Name.Schema) + " AND referenced_table_name = " + quoteText(t.Name.Table))
	for _, key := range keys {
		child, action := key[0]+"."+key[1], dialect.SelfCascade
		if (pushdown.TableName{Schema: key[0], Table: key[1]}) != t.Name {
			ties, action = append(ties, dialect.Tie{Kind: dialect.Reference, Name: child}), dialect.Cascade
		}
		if key[2] != "RESTRICT" && key[2] != "NO ACTION" {
			ties = append(ties, dialect.Tie{Kind: action, Name: child})
		}
	}
	if err != nil || t.Verb == dialect.Replace {
		return ties, err
	}
	isMariaDB, err := t.Texts("SELECT 0 /*M! + 1 */")
	if t.mayHideKeys = err != nil || isMariaDB[0][0] != "1"; t.mayHideKeys {
		return ties, err
	}
	unseen, err := t.unseenActions()
	return append(ties, unseen...), err
}

// definitionToken matches a string, a name, or a key with an action to a table of the same database.
var definitionToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'| REFERENCES ` + quotedName +
	` \((?:` + quotedName + `|, )+\) ON DELETE (?:CASCADE|SET NULL)|` + quotedName)

// unseenActions finds the keys that MariaDB lists only for an account that may
// change their whole database, as it does even the table's own.
func (t *transaction) unseenActions() (ties []dialect.Tie, err error) {
	opened, err := t.opensOnDelete()
	if err != nil || opened <= 0 {
		return nil, err
	}
	definition, err := t.Texts("SHOW CREATE TABLE " + qualified(t.Name))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(definitionToken.FindAllStringSubmatch(definition[0][1], -1), func(token []string) bool {
		return "`"+token[1]+"`" == quoteName(t.Name.Table)
	}) {
		ties, opened = append(ties, dialect.Tie{Kind: dialect.SelfCascade}), opened-1
	}
	if opened > 0 {
		ties = append(ties, dialect.Tie{Kind: dialect.UnseenCascade})
	}
	return ties, nil
}

// opensOnDelete counts the tables that MariaDB opens for a DELETE and not for a
// SELECT. It opens each that a key's action would change, shown to the account or not.
func (t *transaction) opensOnDelete() (int64, error) {
	var totals [3]int64
	for i, verb := range []string{"DELETE", "SELECT 1", "DELETE"} { // the first fills the server's caches
		_, err := t.Texts(verb + " FROM " + qualified(t.Name) + " WHERE FALSE")
		if err == nil {
			totals[i], err = t.sumOfCounters("'Table_open_cache_hits', 'Table_open_cache_misses'")
		}
		if err != nil {
			return 0, err
		}
	}
	return (totals[2] - totals[1]) - (totals[1] - totals[0]), nil
}

func (t *transaction) triggers() (ties []dialect.Tie, err error) {
	triggers, err := t.Texts("SELECT trigger_name, event_manipulation FROM information_schema.triggers" +
		" WHERE event_object_schema = " + quoteText(t.Name.Schema) + " AND event_object_table = " + quoteText(t.Name.Table))
	for _, trigger := range triggers {
		ties = append(ties, dialect.TriggerTies(trigger[0], trigger[1])...)
	}
	return ties, err
}

// constraints leaves out those that the server adds to a plain table: MariaDB's
// check of a JSON column, and MySQL's invisible primary key.
func (t *transaction) constraints() (ties []dialect.Tie, err error) {
	implied, err := t.Texts(fmt.Sprintf("SELECT '' /*M! UNION SELECT constraint_name FROM information_schema.check_constraints"+
		" WHERE constraint_schema = _utf8mb3 X'%X' AND table_name = _utf8mb3 X'%X'"+
		" AND check_clause = CONCAT('json_valid(`', REPLACE(constraint_name, '`', '``'), '`)') */", t.Name.Schema, t.Name.Table))
	if err != nil {
		return nil, err
	}
	columns, err := t.conn.about(t.ctx, t.Name, "column_name, is_nullable, generation_expression, extra", "columns", "")
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		switch {
		case column[0] == "my_row_id" && column[3] == "auto_increment INVISIBLE":
			implied = append(implied, []string{"PRIMARY"})
		case column[1] == "NO":
			ties = append(ties, dialect.Tie{Kind: dialect.NotNull, Name: column[0]})
		case column[2] != "":
			ties = append(ties, dialect.Tie{Kind: dialect.Generated, Name: column[0]})
		}
	}
	constraints, err := t.conn.about(t.ctx, t.Name, "constraint_name, constraint_type", "table_constraints", "")
	for _, constraint := range constraints {
		if constraint[1] == "UNIQUE" || !slices.Contains(slices.Concat(implied...), constraint[0]) {
			ties = append(ties, dialect.Tie{Kind: dialect.Constraint, Name: constraint[0]})
		}
	}
	return ties, err
}

func (t *transaction) storage() (ties []dialect.Tie, err error) {
	tables, err := t.conn.about(t.ctx, t.Name, "table_type, create_options", "tables", "")
	for _, table := range tables {
		if table[0] != "BASE TABLE" {
			ties = append(ties, dialect.Tie{Kind: dialect.Special, Name: strings.ToLower(table[0])})
		}
		if strings.Contains(table[1], "partitioned") {
			ties = append(ties, dialect.Tie{Kind: dialect.Partitions})
		}
	}
	return ties, err
}

// Delete reaches no other table, even by a key or trigger that the account is not shown.
func (t *transaction) Delete(conditions []string) error {
	deletes := make([]string, len(conditions))
	for i, condition := range conditions {
		deletes[i] = "DELETE FROM " + qualified(t.Name) + " WHERE " + condition
	}
	if err := t.withoutTriggers("deleting its rows", len(deletes), func() error {
		return t.run(slices.Concat([]string{"SAVEPOINT undeleted"}, deletes)...)
	}); err != nil || !t.mayHideKeys {
		return err
	}
	global, err := t.Texts("SELECT 1 FROM information_schema.user_privileges WHERE REPLACE(grantee, '''', '') = CURRENT_USER()" +
		" AND privilege_type IN ('REFERENCES', 'INSERT', 'UPDATE', 'DELETE')")
	if err != nil || len(global) > 0 {
		return err
	}
	// No key forbids the delete, but an unseen one may have acted on it.
	return t.run(slices.Concat([]string{"ROLLBACK TO undeleted", "SET foreign_key_checks = 0"}, deletes, []string{"SET foreign_key_checks = 1"})...)
}

// withoutTriggers fails if work changes rows by more statements than its own. MySQL
// shows a trigger only to an account that may drop it.
func (t *transaction) withoutTriggers(doing string, own int, work func() error) error {
	before, err := t.countChanges()
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	after, err := t.countChanges()
	if err == nil && after-before > int64(own) {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"%s runs a trigger that changes other tables; change the rows in the database itself, or add rows with INSERT INTO", doing)
	}
	return err
}

// countChanges counts the statements that have changed rows on this connection,
// those within triggers too. It leaves out prepared ones, which are the write's inserts.
func (t *transaction) countChanges() (int64, error) {
	all, err := t.sumOfCounters("'Com_insert', 'Com_insert_select', 'Com_replace', 'Com_replace_select'," +
		" 'Com_update', 'Com_update_multi', 'Com_delete', 'Com_delete_multi'")
	if err != nil {
		return 0, err
	}
	prepared, err := t.sumOfCounters("'Com_stmt_execute'")
	return all - prepared, err
}

func (t *transaction) sumOfCounters(names string) (total int64, err error) {
	counters, err := t.Texts("SHOW SESSION STATUS WHERE variable_name IN (" + names + ")")
	for _, counter := range counters {
		total += number(counter[1])
	}
	return total, err
}
