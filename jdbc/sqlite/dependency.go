package sqlite

import (
	"regexp"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// listDependencies gives each dependency's kind and name, for the table in place of @.
const listDependencies = `WITH keys AS (
 SELECT s.name AS child, s.name = @ AS own, k.on_delete NOT IN ('NO ACTION', 'RESTRICT') AS acts
 FROM sqlite_schema s, pragma_foreign_key_list(s.name) k WHERE s.type = 'table' AND k."table" = @ COLLATE NOCASE
)
SELECT 'reference', child FROM keys WHERE NOT own
UNION ALL SELECT iif(own, 'self cascade', 'cascade'), child FROM keys WHERE acts
UNION ALL SELECT 'constraint', 'PRIMARY KEY' FROM pragma_table_xinfo(@) WHERE pk
UNION ALL SELECT 'constraint', iif(origin = 'c', name, 'UNIQUE') FROM pragma_index_list(@) WHERE "unique"
UNION ALL SELECT 'constraint', 'FOREIGN KEY' FROM pragma_foreign_key_list(@)
UNION ALL SELECT 'not null', name FROM pragma_table_xinfo(@) WHERE "notnull"
UNION ALL SELECT 'generated', name FROM pragma_table_xinfo(@) WHERE hidden > 1
UNION ALL SELECT iif(strict, 'special', 'virtual'), 'strict' FROM pragma_table_list(@) WHERE type = 'virtual' OR strict`

// findOwner names the virtual table that keeps its data in the table @. SQLite
// knows that only if it has the module, without which it counts no columns.
const findOwner = `SELECT v.name FROM pragma_table_list v, pragma_table_list(@) t
WHERE v.type = 'virtual' AND substr(t.name, 1, length(v.name) + 1) = v.name || '_' COLLATE NOCASE AND (t.type = 'shadow' OR v.ncol = 0 AND t.type = 'table')
ORDER BY length(v.name) DESC`

// checkOwner refuses any write to a virtual table's own storage.
func (t *transaction) checkOwner() error {
	owner, err := t.conn.text(strings.ReplaceAll(findOwner, "@", quoteText(t.Name.Table)))
	if owner == "" {
		return err
	}
	return pushdown.Errorf(pushdown.FailedPrecondition, "it holds the data of virtual table %q, which a write would corrupt; write to that table instead", owner)
}

func (t *transaction) Dependencies() ([]dialect.Dependency, error) {
	table := quoteText(t.Name.Table)
	rows, err := t.Texts(strings.ReplaceAll(listDependencies, "@", table))
	if err != nil {
		return nil, err
	}
	found := dialect.DependenciesOf(rows)
	// No pragma tells of checks, or of a trigger's event.
	definitions, err := t.Texts("SELECT type, name, sql FROM sqlite_schema WHERE tbl_name = " + table + " COLLATE NOCASE")
	for _, definition := range definitions {
		switch kind, name, sql := definition[0], definition[1], definition[2]; {
		case kind == "table" && firstKeyword(sql, "CHECK") != "":
			found = append(found, dialect.Dependency{Kind: dialect.Constraint, Name: "CHECK"})
		case kind == "trigger":
			found = append(found, dialect.TriggerDependencies(name, firstKeyword(sql, "DELETE", "INSERT", "UPDATE"))...)
		}
	}
	return found, err
}

// token matches a quoted text or name, a comment or a word.
var token = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|\x60[^\x60]*\x60|\[[^]]*]|--[^\n]*|/\*.*?\*/|[\w$[:^ascii:]]+`)

// firstKeyword returns the first of some keywords to occur in a statement.
func firstKeyword(sql string, keywords ...string) string {
	for _, word := range token.FindAllString(sql, -1) {
		if word = strings.ToUpper(word); slices.Contains(keywords, word) {
			return word
		}
	}
	return ""
}
