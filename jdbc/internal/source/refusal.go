package source

import (
	"strconv"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	overwrites = dialect.OverwritePart | dialect.Overwrite

	changeInDatabase = "change the rows in the database itself, or add rows with INSERT INTO"
	keepDefinition   = "use INSERT OVERWRITE to keep that, or DROP TABLE first to discard it"
)

// refusals says which writes each kind of dependency rules out, the gravest first. The
// dependency's name goes in place of @.
var refusals = []struct {
	kind            dialect.DependencyKind
	verbs           dialect.Verb
	reason, instead string
}{
	{dialect.RowFilter, overwrites | dialect.Replace | dialect.Drop,
		"row security may hide some of its rows from the gateway's account", "use an account that bypasses it, or add rows with INSERT INTO"},
	{dialect.Undescribed, overwrites | dialect.Replace,
		"it has columns that the gateway's account may not read, whose values would be lost", "grant SELECT on the whole table"},
	{dialect.Unreadable, overwrites | dialect.Replace,
		"the gateway's account may not read column @, whose values would be lost", "grant SELECT on the whole table"},
	{dialect.Virtual, overwrites | dialect.Replace, "it is a virtual table, whose row ids and other hidden columns would be lost", changeInDatabase},
	{dialect.Cascade, overwrites, "a foreign key of table @ has an ON DELETE action, which would change that table too", changeInDatabase},
	{dialect.SelfCascade, dialect.OverwritePart,
		"its foreign key to itself has an ON DELETE action, which would change rows of other partitions", "overwrite the whole table, " + changeInDatabase},
	{dialect.Reference, dialect.Replace | dialect.Drop, "a foreign key of table @ refers to it", "drop that first, or use INSERT OVERWRITE"},
	{dialect.Heir, overwrites, "table @ inherits from it, and would lose its rows too", changeInDatabase},
	{dialect.Heir, dialect.Replace | dialect.Drop, "table @ inherits from it", "drop that first"},
	{dialect.Heir, dialect.Alter, "table @ inherits from it, and its columns would change too", "alter it in the database itself"},
	{dialect.DeleteTrigger, overwrites, "deleting its rows would run trigger @, which may change other tables", changeInDatabase},
	{dialect.InsertTrigger, overwrites, "storing its own rows again would run trigger @ on them, which may change them or other tables", changeInDatabase},
	{dialect.UnseenCascade, overwrites, "a foreign key that the gateway's account is not shown has an ON DELETE action, which would change other rows too",
		"grant REFERENCES on the key's database to learn which it is, or " + changeInDatabase},
	{dialect.WriteRule, overwrites, "rule @ would turn an overwrite into other statements", changeInDatabase},
	{dialect.RowSecurity, dialect.Replace, "replacing it would discard its row security", keepDefinition},
	{dialect.Partitions, dialect.Replace, "replacing it would discard its partitions", keepDefinition},
	{dialect.Parent, dialect.Replace, "replacing it would take it out of table @, of which it is a partition or heir", keepDefinition},
	{dialect.Publication, dialect.Replace, "replacing it would take it out of publication @", keepDefinition},
	{dialect.Special, dialect.Replace, "it is a @ table, and its replacement would not be", keepDefinition},
	{dialect.Constraint, dialect.Replace, "replacing it would discard its constraint @", keepDefinition},
	{dialect.NotNull, dialect.Replace, "replacing it would discard the NOT NULL constraint of column @", keepDefinition},
	{dialect.Generated, dialect.Replace, "replacing it would discard the expression that generates column @", keepDefinition},
	{dialect.Trigger, dialect.Replace, "replacing it would discard its trigger @", "DROP TABLE first if that is meant"},
	{dialect.Rule, dialect.Replace, "replacing it would discard its rule @", "DROP TABLE first if that is meant"},
	{dialect.UnknownTriggers, overwrites | dialect.Replace,
		"it may have triggers that the gateway's account is not shown, which the write would run or discard", "run @"},
	{dialect.UnknownKeys, overwrites,
		"a foreign key that the gateway's account is not shown may have an ON DELETE action, which would change other rows too", "run @"},
	{dialect.UnknownKeys, dialect.Replace, "a foreign key that the gateway's account is not shown may refer to one of its indexes", "use DROP TABLE first, or run @"},
}

// checkDependencies refuses a write that would change or discard more than it names.
func checkDependencies(verb dialect.Verb, found []dialect.Dependency) error {
	for _, refusal := range refusals {
		for _, d := range found {
			if d.Kind == refusal.kind && verb&refusal.verbs != 0 {
				return pushdown.Errorf(pushdown.FailedPrecondition, "%s; %s",
					strings.Replace(refusal.reason, "@", strconv.Quote(d.Name), 1), strings.Replace(refusal.instead, "@", d.Name, 1))
			}
		}
	}
	return nil
}
