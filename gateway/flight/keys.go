package flight

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"flightgate/internal/app"
	"flightgate/pushdown"
)

// tableRef is how a key command names a table. A missing catalog or schema means any.
type tableRef struct {
	catalog, schema *string
	table           string
}

func (r tableRef) matches(catalogName string, name pushdown.TableName) bool {
	return (r.catalog == nil || pushdown.SameName(*r.catalog, catalogName)) &&
		(r.schema == nil || pushdown.SameName(*r.schema, name.Schema)) && pushdown.SameName(r.table, name.Table)
}

// key is a column of a key, found through the table that was asked about.
type key struct {
	pushdown.KeyColumn
	catalog string
	through pushdown.TableName
}

func (k key) isPrimary() bool  { return k.References == nil }
func (k key) isImported() bool { return k.References != nil && k.Table == k.through }
func (k key) isExported() bool { return k.References != nil && k.References.Table == k.through }

// tablesNamed prefers the exact spelling, as a query does.
func (s *service) tablesNamed(ctx context.Context, client app.Client, ref tableRef) (exact []listedTable, _ error) {
	var others []listedTable
	tables, err := s.tablesMatching(ctx, client, &pb.CommandGetTables{Catalog: ref.catalog})
	for _, table := range tables {
		switch name := (pushdown.TableName{Schema: table.name[1], Table: table.name[2]}); {
		case !ref.matches(table.name[0], name):
		case name.Table == ref.table && (ref.schema == nil || *ref.schema == name.Schema):
			exact = append(exact, table)
		default:
			others = append(others, table)
		}
	}
	if len(exact) == 0 {
		return others, err
	}
	return exact, nil
}

// keysOf fails if the catalog that it names is down, or a table that declares keys
// cannot list them, since an empty answer would say that it has none.
func (s *service) keysOf(ctx context.Context, client app.Client, ref tableRef, wanted func(key) bool) (keys []key, _ error) {
	tables, err := s.tablesNamed(ctx, client, ref)
	if err != nil {
		return nil, err
	}
	listed := client.Catalog().Listing(client.Principal())
	for _, table := range tables {
		entry, err := listed.Resolve(ctx, table.name...)
		if pushdown.CodeOf(err) == pushdown.Unavailable {
			return nil, err
		}
		keyed, ok := entry.Unguarded.(pushdown.Keyed)
		if !ok {
			continue
		}
		columns, err := keyed.Keys(ctx)
		if err != nil {
			return nil, err
		}
		for _, column := range columns {
			shows := func(part pushdown.KeyPart) bool {
				return client.Catalog().Shows(client.Principal(), entry.Catalog, part.Table)
			}
			if found := (key{column, entry.Catalog, entry.Name}); wanted(found) && shows(column.KeyPart) && (found.isPrimary() || shows(*column.References)) {
				keys = append(keys, found)
			}
		}
	}
	return keys, ctx.Err()
}

func (s *service) primaryKeyListing(ref tableRef) listing {
	return listing{schema_ref.PrimaryKeys, func(ctx context.Context, client app.Client) (rows []row, _ error) {
		keys, err := s.keysOf(ctx, client, ref, key.isPrimary)
		sortKeys(keys, ownTable)
		for _, k := range keys {
			rows = append(rows, row{k.catalog, k.Table.Schema, k.Table.Table, k.Column, k.Position, when(k.Key != "", k.Key)})
		}
		return rows, err
	}}
}

func (s *service) foreignKeyListing(ref tableRef, wanted func(key) bool, sortBy func(key) pushdown.TableName) listing {
	return listing{schema_ref.ImportedExportedKeysAndCrossReference, func(ctx context.Context, client app.Client) (rows []row, _ error) {
		keys, err := s.keysOf(ctx, client, ref, wanted)
		sortKeys(keys, sortBy)
		for _, k := range keys {
			target := k.References
			rows = append(rows, row{
				k.catalog, target.Table.Schema, target.Table.Table, target.Column,
				k.catalog, k.Table.Schema, k.Table.Table, k.Column,
				k.Position, when(k.Key != "", k.Key), when(target.Key != "", target.Key), ruleCode(k.OnUpdate), ruleCode(k.OnDelete),
			})
		}
		return rows, err
	}}
}

func (s *service) crossReferenceListing(command *pb.CommandGetCrossReference) listing {
	target := tableRef{command.PkCatalog, command.PkDbSchema, command.GetPkTable()}
	return s.foreignKeyListing(tableRef{command.FkCatalog, command.FkDbSchema, command.GetFkTable()},
		func(k key) bool { return k.isImported() && target.matches(k.catalog, k.References.Table) }, referencedTable)
}

func ownTable(k key) pushdown.TableName        { return k.Table }
func referencedTable(k key) pushdown.TableName { return k.References.Table }

func sortKeys(keys []key, table func(key) pushdown.TableName) {
	slices.SortFunc(keys, func(a, b key) int {
		return cmp.Or(
			slices.Compare([]string{a.catalog, table(a).Schema, table(a).Table, a.Key}, []string{b.catalog, table(b).Schema, table(b).Table, b.Key}),
			cmp.Compare(a.Position, b.Position))
	})
}

var ruleCodes = map[string]pb.UpdateDeleteRules{
	"CASCADE": pb.UpdateDeleteRules_CASCADE, "RESTRICT": pb.UpdateDeleteRules_RESTRICT,
	"SET NULL": pb.UpdateDeleteRules_SET_NULL, "SET DEFAULT": pb.UpdateDeleteRules_SET_DEFAULT,
}

func ruleCode(rule string) pb.UpdateDeleteRules {
	if code, ok := ruleCodes[rule]; ok {
		return code
	}
	return pb.UpdateDeleteRules_NO_ACTION
}
