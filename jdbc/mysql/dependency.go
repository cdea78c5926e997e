package mysql

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (t *transaction) Dependencies() (found []dialect.Dependency, err error) {
	if t.Verb&(dialect.Drop|dialect.Alter) != 0 {
		return nil, nil
	}
	lists := []func() ([]dialect.Dependency, error){t.hiddenColumns, t.references, t.triggers}
	if t.Verb == dialect.Replace {
		lists = append(lists, t.constraints, t.storage)
	}
	for _, list := range lists {
		some, err := list()
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	hidden, err := t.hidden(found)
	return append(found, hidden...), err
}

func (t *transaction) hiddenColumns() ([]dialect.Dependency, error) {
	_, err := t.conn.texts(t.ctx, t.conn.tag+"SELECT * FROM "+qualified(t.Name)+" LIMIT 0")
	if pushdown.CodeOf(err) == pushdown.PermissionDenied {
		return []dialect.Dependency{{Kind: dialect.Undescribed}}, nil
	}
	return nil, err
}

func (t *transaction) references() (found []dialect.Dependency, err error) {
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
			found, action = append(found, dialect.Dependency{Kind: dialect.Reference, Name: child}), dialect.Cascade
		}
		if key[2] != "RESTRICT" && key[2] != "NO ACTION" {
			found = append(found, dialect.Dependency{Kind: action, Name: child})
		}
	}
	return found, err
}

func (t *transaction) triggers() (found []dialect.Dependency, err error) {
	triggers, err := t.Texts("SELECT trigger_name, event_manipulation FROM information_schema.triggers" +
		" WHERE event_object_schema = " + quoteText(t.Name.Schema) + " AND event_object_table = " + quoteText(t.Name.Table))
	for _, trigger := range triggers {
		found = append(found, dialect.TriggerDependencies(trigger[0], trigger[1])...)
	}
	return found, err
}

// constraints leaves out those that the server adds to a plain table: MariaDB's
// check of a JSON column, and MySQL's invisible primary key.
func (t *transaction) constraints() (found []dialect.Dependency, err error) {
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
			found = append(found, dialect.Dependency{Kind: dialect.NotNull, Name: column[0]})
		case column[2] != "":
			found = append(found, dialect.Dependency{Kind: dialect.Generated, Name: column[0]})
		}
	}
	constraints, err := t.conn.about(t.ctx, t.Name, "constraint_name, constraint_type", "table_constraints", "")
	for _, constraint := range constraints {
		if constraint[1] == "UNIQUE" || !slices.Contains(slices.Concat(implied...), constraint[0]) {
			found = append(found, dialect.Dependency{Kind: dialect.Constraint, Name: constraint[0]})
		}
	}
	return found, err
}

func (t *transaction) storage() (found []dialect.Dependency, err error) {
	tables, err := t.conn.about(t.ctx, t.Name, "table_type, create_options", "tables", "")
	for _, table := range tables {
		if table[0] != "BASE TABLE" {
			found = append(found, dialect.Dependency{Kind: dialect.Special, Name: strings.ToLower(table[0])})
		}
		if strings.Contains(table[1], "partitioned") {
			found = append(found, dialect.Dependency{Kind: dialect.Partitions})
		}
	}
	return found, err
}
