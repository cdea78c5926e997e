package mysql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// The catalog lists only what the account has a privilege for, so an empty list of
// keys or triggers proves nothing. This file finds what may have been left out.
//
// MariaDB lists triggers to any account that may write, and gives hidden keys away by
// the tables that a DELETE opens. MySQL lists a table's triggers only with TRIGGER
// on it, and a key only with some privilege on the table that declares it, which
// may be in any database.

// hidden returns what the account is not shown, or cannot be ruled out.
func (t *transaction) hidden(shown []dialect.Dependency) ([]dialect.Dependency, error) {
	server, err := t.Texts("SELECT 0 /*M! + 1 */")
	if err != nil {
		return nil, err
	}
	isMariaDB := server[0][0] == "1"
	indexes, err := t.conn.about(t.ctx, t.Name, "index_name, non_unique, column_name", "statistics", "")
	if err != nil {
		return nil, err
	}
	// A key needs an index to refer to, and nobody refers to the one that MySQL adds by itself.
	isIndexed := slices.ContainsFunc(indexes, func(index []string) bool { return t.Verb != dialect.Replace || index[2] != "my_row_id" })
	switch {
	case isMariaDB && !isIndexed:
		return nil, nil
	case isMariaDB && t.Verb != dialect.Replace:
		return t.unseenActions()
	}
	rows, err := t.Texts("SHOW GRANTS") // which, unlike the catalog, includes those of roles
	if err != nil {
		return nil, err
	}
	granted := parseGrants(slices.Concat(rows...))
	if !isMariaDB && !granted.showsTriggers(t.Name) {
		return []dialect.Dependency{{Kind: dialect.UnknownTriggers, Name: "GRANT TRIGGER ON " + qualified(t.Name) + " TO " + granted.account}}, nil
	}
	if !isIndexed || granted.showsAllKeys(isMariaDB) {
		return nil, nil
	}
	unknown := []dialect.Dependency{{Kind: dialect.UnknownKeys, Name: "GRANT REFERENCES ON *.* TO " + granted.account}}
	if t.Verb == dialect.Replace { // whose RENAME would take any key along with the old table
		return unknown, nil
	}
	if isFree, err := t.isUnreferenced(indexes, shown); isFree || err != nil {
		return nil, err
	}
	return unknown, nil
}

// grants is what SHOW GRANTS says of an account.
type grants struct {
	account string
	// given and revoked list privileges by their object, such as `shop`.*.
	given, revoked map[string][]string
}

var (
	grantLine = regexp.MustCompile("^(GRANT|REVOKE) ((?:[^`]|`[^`]*`)+?) ON ((?:[*.]|`[^`]*`)+) (?:TO|FROM) ((?:@|`[^`]*`)+)")
	anyName   = regexp.MustCompile(quotedName)
)

func parseGrants(lines []string) grants {
	g := grants{given: map[string][]string{}, revoked: map[string][]string{}}
	for _, line := range lines {
		match := grantLine.FindStringSubmatch(line)
		if match == nil { // a role, a routine or a proxy
			continue
		}
		into, privileges := g.given, strings.Split(anyName.ReplaceAllString(match[2], ""), ", ")
		if match[1] == "REVOKE" {
			into = g.revoked
		}
		g.account, into[match[3]] = match[4], append(into[match[3]], privileges...)
	}
	return g
}

func includes(privileges []string, wanted string) bool {
	return slices.Contains(privileges, wanted) || slices.Contains(privileges, "ALL PRIVILEGES")
}

func (g grants) showsTriggers(table pushdown.TableName) bool {
	return includes(g.given[qualified(table)], "TRIGGER") || g.cover(table.Schema, "TRIGGER")
}

// cover does not count a grant on a pattern of databases, which a more
// specific one may override. For that reason, too, a name with its underscores
// escaped goes before the same name without.
func (g grants) cover(database, privilege string) bool {
	schema := quoteName(database) + ".*"
	onSchema, isEscaped := g.given[strings.ReplaceAll(schema, "_", `\_`)]
	if !isEscaped {
		onSchema = g.given[schema]
	}
	return includes(onSchema, privilege) || includes(g.given["*.*"], privilege) && !includes(g.revoked[schema], privilege)
}

// showsAllKeys reports whether some privilege covers every table of the server's users.
func (g grants) showsAllKeys(isMariaDB bool) bool {
	privileges := []string{"REFERENCES", "INSERT", "UPDATE", "DELETE"}
	if !isMariaDB {
		privileges = append(privileges, "SELECT")
	}
	return slices.ContainsFunc(privileges, func(privilege string) bool {
		for object, revoked := range g.revoked {
			if includes(revoked, privilege) && !isSystemSchema(strings.Trim(object, "`.*")) {
				return false
			}
		}
		return includes(g.given["*.*"], privilege)
	})
}

// isUnreferenced reports whether MySQL shows that deleting the table's rows can set
// off no key. It carries out a REPLACE as an update only if no key refers to the table,
// since an update would skip the key's action, and its counters tell which way it went.
// So a row is replaced and put back. A trigger would run on that row and blur the count.
func (t *transaction) isUnreferenced(indexes [][]string, shown []dialect.Dependency) (bool, error) {
	table := qualified(t.Name)
	// The lock keeps an empty table empty.
	if rows, err := t.Texts("SELECT 1 FROM " + table + " LIMIT 1 FOR UPDATE"); len(rows) == 0 {
		return err == nil, err
	}
	if slices.ContainsFunc(shown, func(d dialect.Dependency) bool {
		return d.Kind == dialect.InsertTrigger || d.Kind == dialect.DeleteTrigger
	}) {
		return false, nil
	}
	columns, err := t.conn.about(t.ctx, t.Name, "column_name", "columns", " AND generation_expression = ''")
	if err != nil {
		return false, err
	}
	// Only a clash on the last unique key becomes an update. The first row clashes with itself
	// on the first, so each key in turn gets the second row's values. "" stands for none.
	keys := map[string][]string{}
	for _, index := range indexes {
		if index[1] == "0" {
			keys[""], keys[index[0]] = nil, append(keys[index[0]], index[2])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var names, values []string
		for _, column := range columns {
			row := "first."
			if slices.Contains(keys[key], column[0]) {
				row = "second."
			}
			names, values = append(names, quoteName(column[0])), append(values, row+quoteName(column[0]))
		}
		if isUpdate, err := t.replacesByUpdate(fmt.Sprintf(
			"REPLACE INTO %[1]s (%[2]s) SELECT %[3]s FROM (SELECT %[2]s FROM %[1]s LIMIT 1 FOR UPDATE) AS first"+
				" LEFT JOIN (SELECT %[2]s FROM %[1]s LIMIT 1 OFFSET 1 FOR UPDATE) AS second ON TRUE",
			table, strings.Join(names, ", "), strings.Join(values, ", "))); isUpdate || err != nil {
			return isUpdate, err
		}
	}
	return false, nil
}

// replacesByUpdate runs a REPLACE with no key's action, and undoes it.
func (t *transaction) replacesByUpdate(replace string) (bool, error) {
	before, err := t.sumOfCounters("'Handler_update'")
	if err == nil {
		err = t.run("SAVEPOINT unreplaced", "SET foreign_key_checks = 0")
	}
	if err != nil {
		return false, err
	}
	// A row that the table refuses, as by a check, merely shows nothing.
	if err := t.run(replace); err != nil && pushdown.CodeOf(queryError(t.ctx, err)) != pushdown.FailedPrecondition {
		return false, err
	}
	after, err := t.sumOfCounters("'Handler_update'")
	if err != nil {
		return false, err
	}
	return after > before, t.run("ROLLBACK TO unreplaced", "SET foreign_key_checks = 1")
}

// definitionToken matches a string, a name, or a key with an action to a table of the same database.
var definitionToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'| REFERENCES ` + quotedName +
	` \((?:` + quotedName + `|, )+\) ON DELETE (?:CASCADE|SET NULL)|` + quotedName)

// unseenActions finds the keys that MariaDB lists only for an account that may
// change their whole database, as it does even the table's own.
func (t *transaction) unseenActions() (found []dialect.Dependency, err error) {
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
		found, opened = append(found, dialect.Dependency{Kind: dialect.SelfCascade}), opened-1
	}
	if opened > 0 {
		found = append(found, dialect.Dependency{Kind: dialect.UnseenCascade})
	}
	return found, nil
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

func (t *transaction) sumOfCounters(names string) (total int64, err error) {
	counters, err := t.Texts("SHOW SESSION STATUS WHERE variable_name IN (" + names + ")")
	for _, counter := range counters {
		total += number(counter[1])
	}
	return total, err
}
