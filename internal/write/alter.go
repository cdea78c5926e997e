package write

import (
	"context"
	"slices"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// define runs a statement that needs its source to be a [pushdown.Alterer].
func (t *Transaction) define(ctx context.Context, next step, work func(*query.Service, pushdown.Alterer) error) error {
	next.work = func(s *query.Service, source pushdown.Transaction) error {
		if alterer, ok := source.(pushdown.Alterer); ok {
			return work(s, alterer)
		}
		return next.unsupported()
	}
	return t.run(ctx, next)
}

// unless takes an error of some kind for success, as IF EXISTS does.
func unless(asked bool, code pushdown.Code, err error) error {
	if asked && pushdown.CodeOf(err) == code {
		return nil
	}
	return err
}

func (t *Transaction) alterTable(ctx context.Context, request bind.Request, alter statement.AlterTable) error {
	target, err := t.target(request, alter.Name)
	if err != nil {
		return err
	}
	if _, err := target.Table(ctx); alter.IfExists && pushdown.CodeOf(err) == pushdown.NotFound {
		return nil
	}
	next := step{target: target, verb: "ALTER TABLE", effect: pushdown.AltersColumns}
	if alter.Alteration == statement.RenameTable {
		next.effect = pushdown.RenamesTable
	}
	return t.define(ctx, next, func(s *query.Service, alterer pushdown.Alterer) error {
		l, err := newLoader(ctx, s, forWriting(request), Statement{Table: alter.Name, Mode: pushdown.Append})
		if err == nil {
			_, err = l.readsWhole("alter")
		}
		if err != nil {
			return err
		}
		return l.alter(alterer, alter)
	})
}

// readsWhole refuses a user from whom any of the table is hidden. A new name could
// take rows or a column out from under a policy, or change what its filter means.
func (l *loader) readsWhole(verb string) (catalog.Entry, error) {
	entry, err := l.entry()
	if err == nil && entry.Restriction != nil {
		err = pushdown.Errorf(pushdown.PermissionDenied, "user %q has no role that may %s %s, as a row filter or mask hides part of it",
			l.request.Principal.Name, pushdown.Public(verb), l.target)
	}
	return entry, err
}

// entry is the table as its user may read it.
func (l *loader) entry() (catalog.Entry, error) {
	return l.service.Catalog().Resolve(l.ctx, l.request.Principal, catalog.Place{}, l.target.Catalog, l.target.Name.Schema, l.target.Name.Table)
}

func (l *loader) alter(alterer pushdown.Alterer, alter statement.AlterTable) error {
	table := l.target.Name
	if alter.Alteration == statement.RenameTable {
		renamed, err := targetOf(l.service, l.request, []string{l.target.Catalog, table.Schema, alter.To})
		if err == nil {
			err = renamed.MayCreate(l.ctx)
		}
		if err != nil {
			return err
		}
		return alterer.RenameTable(l.ctx, table, alter.To)
	}
	column, missing := l.column(l.existing, alter.Column.Name)
	switch isAdded := alter.Alteration == statement.AddColumn; {
	case alter.IfNeeded && isAdded == (missing == nil):
		return nil
	case isAdded && missing == nil:
		return l.taken(column.Name)
	case isAdded:
		return l.addColumn(alterer, alter)
	case missing != nil:
		return missing
	case alter.Alteration == statement.DropColumn && len(l.existing) == 1:
		return l.invalid("its only column cannot be dropped; use DROP TABLE")
	case alter.Alteration == statement.DropColumn:
		return alterer.DropColumn(l.ctx, table, column.Name)
	}
	if other, missing := l.column(l.existing, alter.To); missing == nil && other.Name != column.Name {
		return l.taken(other.Name)
	}
	return alterer.RenameColumn(l.ctx, table, column.Name, alter.To)
}

func (l *loader) taken(column string) error {
	return pushdown.Errorf(pushdown.AlreadyExists, "table %s: it already has a column %q", l.target, column)
}

func (l *loader) addColumn(alterer pushdown.Alterer, alter statement.AlterTable) error {
	ctx, options, leave := l.service.Runner().Budget(l.ctx)
	defer leave()
	l.ctx, l.options = ctx, options
	l.write.Declared, l.write.Constraints = []catalog.Column{catalog.Column(alter.Column)}, alter.Constraints
	var defined pushdown.Write
	declared, err := l.declaredFields()
	if err == nil {
		err = l.define(&defined, declared)
	}
	if err != nil {
		return err
	}
	return alterer.AddColumn(ctx, l.target.Name, defined.Schema.Field(0), defined.Constraints)
}

// schema finds a schema to change, spelt as its source does, and says whether it exists.
func (t *Transaction) schema(ctx context.Context, request bind.Request, name []string) (target catalog.Target, exists bool, _ error) {
	s := t.Queries()
	target, err := s.Catalog().SchemaTarget(request.Principal, request.Settings.Place, name...)
	if err != nil {
		return target, false, err
	}
	schemas, err := s.Catalog().Schemas(ctx, request.Principal, target.Catalog)
	at := slices.Index(schemas, target.Name.Schema)
	if at < 0 {
		at = slices.IndexFunc(schemas, func(schema string) bool { return pushdown.SameName(schema, target.Name.Schema) })
	}
	if at >= 0 {
		target.Name.Schema = schemas[at]
	}
	return target.Outside(), at >= 0, err
}

func (t *Transaction) createSchema(ctx context.Context, request bind.Request, create statement.CreateSchema) error {
	target, exists, err := t.schema(ctx, request, create.Name)
	if err == nil && exists {
		err = pushdown.Errorf(pushdown.AlreadyExists, "schema %s already exists", target)
	} else if err == nil {
		err = t.define(ctx, step{target: target, verb: "CREATE SCHEMA", effect: pushdown.ChangesSchemas}, func(_ *query.Service, alterer pushdown.Alterer) error {
			return alterer.CreateSchema(ctx, target.Name.Schema)
		})
	}
	return unless(create.IfNotExists, pushdown.AlreadyExists, err)
}

func (t *Transaction) dropSchema(ctx context.Context, request bind.Request, drop statement.DropSchema) error {
	target, exists, err := t.schema(ctx, request, drop.Name)
	if err != nil {
		return err
	} else if !exists {
		return unless(drop.IfExists, pushdown.NotFound, pushdown.Errorf(pushdown.NotFound, "schema %s does not exist", target))
	}
	var views []string
	who, place := request.Principal, catalog.Place{Catalog: target.Catalog, Schema: target.Name.Schema}
	err = t.define(ctx, step{target: target, verb: "DROP SCHEMA", effect: pushdown.ChangesSchemas}, func(s *query.Service, alterer pushdown.Alterer) error {
		if home, err := s.Catalog().Complete(who, catalog.Place{Catalog: place.Catalog}); err != nil || home == place {
			return pushdown.Errorf(pushdown.InvalidArgument, "schema %s is its source's default, and cannot be dropped", target)
		}
		listed, err := s.Catalog().List(ctx, who, place.Catalog)
		var tables []pushdown.TableName
		for _, each := range listed {
			switch {
			case err != nil || each.Schema != place.Schema:
			case !drop.Cascade:
				err = pushdown.Errorf(pushdown.FailedPrecondition, "schema %s still has %q; drop that first, or add CASCADE", target, each.Table)
			case each.IsView:
				views = append(views, each.Table)
			default:
				tables = append(tables, each.TableName)
				_, err = removable(ctx, s, request, []string{place.Catalog, each.Schema, each.Table})
			}
		}
		if err != nil {
			return err
		}
		// Views alone may have kept the name.
		return unless(len(views) > 0 && len(tables) == 0, pushdown.NotFound, alterer.DropSchema(ctx, place.Schema, tables))
	})
	for i := 0; i < len(views) && err == nil; i++ {
		t.NoteImmediate("DROP VIEW " + views[i])
		err = t.base.Catalog().DropView(who, place, views[i])
	}
	return err
}
