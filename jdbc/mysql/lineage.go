package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Realm is the same for every URL, as each serves all the databases of its server.
func (*server) Realm() string { return "mysql:/" }

const quotedName = "`((?:[^`]|``)*)`"

// viewToken matches a string, or a name with any qualifier, any word before it that
// makes it a table's, and any opening parenthesis. The server stores a view with every
// table quoted and qualified, and with a join for each comma.
var viewToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|extract\(\w+ from |((?:from|join) \(*)?` + quotedName + `(?:\.` + quotedName + `)?(\()?`)

func (c *conn) Relations(ctx context.Context) (string, []dialect.Relation, error) {
	identity, err := c.texts(ctx, "SELECT @@hostname, @@port")
	if err != nil {
		return "", nil, err
	}
	tables, err := c.texts(ctx, "SELECT table_schema, table_name, table_type, engine FROM information_schema.tables")
	if err != nil {
		return "", nil, err
	}
	views, err := c.texts(ctx, "SELECT table_schema, table_name, view_definition FROM information_schema.views")
	if err != nil {
		return "", nil, err
	}
	definitions := map[pushdown.TableName]string{}
	for _, row := range views {
		definitions[pushdown.TableName{Schema: row[0], Table: row[1]}] = row[2]
	}
	tables = slices.DeleteFunc(tables, func(row []string) bool { return !c.server.serves(row[0]) })
	spellings := map[pushdown.TableName][]pushdown.TableName{}
	for _, row := range tables {
		spellings[folded(row[0], row[1])] = append(spellings[folded(row[0], row[1])], pushdown.TableName{Schema: row[0], Table: row[1]})
	}
	var relations []dialect.Relation
	for _, row := range tables {
		relation := dialect.Relation{Name: pushdown.TableName{Schema: row[0], Table: row[1]}}
		if isView(row[2]) {
			relation.Derived = true
			relation.Reads, relation.Opaque = tablesIn(definitions[relation.Name], spellings)
		} else if strings.EqualFold(row[3], "MRG_MyISAM") { // a union of other tables
			relation.Derived, relation.Opaque = true, true
		}
		relations = append(relations, relation)
	}
	return strings.Join(identity[0], ":"), relations, nil
}

// folded ignores case, as some servers do.
func folded(schema, table string) pushdown.TableName {
	return pushdown.TableName{Schema: strings.ToLower(schema), Table: strings.ToLower(table)}
}

// tablesIn cannot see through a stored function or a table that is not served, or without the SHOW VIEW privilege.
func tablesIn(definition string, spellings map[pushdown.TableName][]pushdown.TableName) (reads []pushdown.TableName, opaque bool) {
	unquote := strings.NewReplacer("``", "`").Replace
	for _, token := range viewToken.FindAllStringSubmatch(definition, -1) {
		tables := spellings[folded(unquote(token[2]), unquote(token[3]))]
		reads = append(reads, tables...)
		opaque = opaque || token[4] != "" || token[1] != "" && token[3] != "" && tables == nil
	}
	return reads, opaque || definition == ""
}
