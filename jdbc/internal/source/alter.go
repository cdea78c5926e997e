package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/inference"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var _ pushdown.Alterer = (*transaction)(nil)

func (*source) KeepsConstraints() {}

// declareColumns puts a change's columns, which are new, in the database's terms.
func (s *source) declareColumns(table pushdown.TableName, change *dialect.Change, constraints pushdown.Constraints) (err error) {
	constraints.NotNull = slices.Concat(constraints.NotNull, constraints.PrimaryKey)
	change.Types, change.Defaults, change.Constraints = map[string]string{}, map[string]string{}, constraints
	names := []string{table.Schema, table.Table}
	for _, field := range change.Schema.Fields() {
		if names, change.Types[field.Name] = append(names, field.Name), s.dialect.ColumnType(field); change.Types[field.Name] == "" {
			return pushdown.Errorf(pushdown.Unimplemented, "column %q: the database has no type for %s; cast it, as to VARCHAR or JSON",
				field.Name, pushdown.TypeName(field))
		}
		if value, ok := constraints.Defaults[field.Name]; ok && (value.IsNow || !value.Value.Null) {
			if change.Defaults[field.Name], err = s.dialect.Default(field, value); err != nil {
				return dialect.Misfit(field.Name, err)
			}
		}
	}
	return s.dialect.CheckNames(table.Schema, names)
}

// define runs a step that changes a definition, wholly or not at all.
func (t *transaction) define(ctx context.Context, intent dialect.Intent, work func(dialect.Write) error) error {
	err := t.step(ctx, intent, work)
	if err == nil {
		t.noteChange(intent)
	}
	return err
}

// alterColumns changes a table's columns under its lock.
func (t *transaction) alterColumns(ctx context.Context, target *table, work func(dialect.Write) error) error {
	return target.blame(t.define(ctx, dialect.Intent{Name: target.Name(), Verb: dialect.Alter}, func(tx dialect.Write) error {
		locked, err := tx.Lock()
		if err != nil {
			return err
		} else if !slices.EqualFunc(target.remote.Columns, locked, sameColumn) {
			return dialect.ErrChanged
		}
		dependencies, err := tx.Dependencies()
		if err := cmp.Or(err, checkDependencies(dialect.Alter, dependencies)); err != nil {
			return err
		}
		return work(tx)
	}))
}

func (t *transaction) AddColumn(ctx context.Context, name pushdown.TableName, column arrow.Field, constraints pushdown.Constraints) error {
	target, err := t.view.target(ctx, name, nil)
	if err != nil {
		return err
	}
	change := dialect.Change{Schema: arrow.NewSchema([]arrow.Field{column}, nil)}
	if err := cmp.Or(target.checkFree(column.Name, nil), t.view.declareColumns(target.Name(), &change, constraints)); err != nil {
		return target.blame(err)
	}
	return t.alterColumns(ctx, target, func(tx dialect.Write) error {
		if len(change.Constraints.NotNull) > 0 && len(change.Defaults) == 0 { // where MySQL would make up values
			if rows, err := tx.Texts("SELECT 1 FROM " + target.remote.From + " LIMIT 1"); err != nil || len(rows) > 0 {
				return cmp.Or(err, pushdown.Errorf(pushdown.InvalidArgument, "column %q cannot be NULL, so it needs a DEFAULT for the table's rows", column.Name))
			}
		}
		return tx.AddColumn(change)
	})
}

func (t *table) checkFree(name string, except *dialect.Column) error {
	if at := pushdown.FindColumn(t.schema, name); at >= 0 && t.columns[at] != except {
		return pushdown.Errorf(pushdown.AlreadyExists, "it already has a column %q", t.columns[at].Field.Name)
	}
	return nil
}

// column finds one whose name may go. The table could not be read without one that its options name.
func (t *transaction) column(ctx context.Context, name pushdown.TableName, column string) (*table, *dialect.Column, error) {
	target, err := t.view.target(ctx, name, nil)
	if err != nil {
		return nil, nil, err
	}
	at := pushdown.FindColumn(target.schema, column)
	if at < 0 {
		return nil, nil, target.blame(pushdown.Errorf(pushdown.NotFound, "it has no column %q", column))
	}
	options := optionsFor(t.view.options.Tables, target.Name())
	declared, _ := parseTypes(options.Types) // which were checked at the start
	if pushdown.FindName(declared, column) >= 0 || pushdown.SameName(options.PartitionColumn, column) {
		return nil, nil, target.blame(pushdown.Errorf(pushdown.FailedPrecondition,
			"the source's option types or partition_column names column %q; take it out of the configuration first", column))
	}
	return target, target.columns[at], nil
}

func (t *transaction) DropColumn(ctx context.Context, name pushdown.TableName, column string) error {
	target, dropped, err := t.column(ctx, name, column)
	if err != nil {
		return err
	}
	err = t.alterColumns(ctx, target, func(tx dialect.Write) error {
		if err := tx.Claim(allRows); err != nil {
			return err
		}
		return tx.DropColumn(dropped.Name)
	})
	if err == nil {
		t.findings.replace(target.Name(), slices.DeleteFunc(t.findingsOn(target), func(f inference.Finding) bool { return f.Origin == originOf(dropped) }))
	}
	return err
}

func (t *transaction) findingsOn(target *table) []inference.Finding {
	return t.findings.of(target.Name()).Of(findingsKey(target.Name()))
}

func (t *transaction) RenameColumn(ctx context.Context, name pushdown.TableName, column, to string) error {
	target, old, err := t.column(ctx, name, column)
	if err != nil || old.Name == to {
		return err
	}
	if err := cmp.Or(target.checkFree(to, old), t.view.dialect.CheckNames(target.Name().Schema, []string{to})); err != nil {
		return target.blame(err)
	}
	if err := t.alterColumns(ctx, target, func(tx dialect.Write) error { return tx.RenameColumn(old.Name, to) }); err != nil {
		return err
	}
	findings := t.findingsOn(target)
	for i, finding := range findings {
		if finding.Origin == originOf(old) {
			findings[i].Origin = originOf(&dialect.Column{Name: to, RemoteType: old.RemoteType})
		}
	}
	t.findings.replace(target.Name(), findings)
	return nil
}

func (t *transaction) RenameTable(ctx context.Context, name pushdown.TableName, to string) error {
	target, err := t.view.target(ctx, name, nil)
	if err != nil || target.Name().Table == to {
		return err
	}
	renamed := pushdown.TableName{Schema: target.Name().Schema, Table: to}
	if err := cmp.Or(checkNotBatchTable(renamed), t.view.dialect.CheckNames(renamed.Schema, []string{to})); err != nil {
		return target.blame(err)
	}
	names, err := t.view.Tables(ctx)
	if err != nil {
		return err
	} else if slices.ContainsFunc(names, func(other pushdown.TableName) bool {
		return other != target.Name() && other.Schema == renamed.Schema && pushdown.SameName(other.Table, to)
	}) {
		return pushdown.Errorf(pushdown.AlreadyExists, "table %s already exists", spell(renamed))
	}
	if err := t.define(ctx, dialect.Intent{Name: target.Name(), Verb: dialect.Alter}, func(tx dialect.Write) error {
		if _, err := tx.Lock(); err != nil {
			return err
		}
		return tx.RenameTable(to)
	}); err != nil {
		return target.blame(err)
	}
	t.findings.replace(renamed, t.findingsOn(target))
	t.findings.replace(target.Name(), nil)
	return blame(renamed, t.copyBatches(ctx, target.Name(), renamed))
}

func (t *transaction) CreateSchema(ctx context.Context, name string) error {
	found, err := t.view.findSchema(ctx, name)
	if err != nil {
		return err
	} else if found != "" {
		return pushdown.Errorf(pushdown.AlreadyExists, "schema %s already exists", found)
	}
	return inSchema(name, t.define(ctx, dialect.Intent{Name: pushdown.TableName{Schema: name}}, dialect.Write.CreateSchema))
}

func (t *transaction) DropSchema(ctx context.Context, name string, tables []pushdown.TableName) error {
	found, err := t.view.findSchema(ctx, name)
	switch {
	case err != nil:
		return err
	case found == "":
		return pushdown.Errorf(pushdown.NotFound, "schema %s does not exist", name)
	case found == t.DefaultSchema():
		return pushdown.Errorf(pushdown.InvalidArgument, "schema %s is its source's default, and cannot be dropped", found)
	}
	var dropped []pushdown.TableName
	for _, name := range tables {
		target, err := t.view.target(ctx, name, nil)
		if err != nil {
			return err
		}
		if err := t.step(ctx, dialect.Intent{Name: target.Name(), Verb: dialect.Drop}, lockAmongOthers); err != nil {
			return target.blame(err)
		}
		t.isUsed.Store(true)
		dropped = append(dropped, target.Name())
	}
	intent := dialect.Intent{Name: pushdown.TableName{Schema: found}, Verb: dialect.Drop}
	if err := t.define(ctx, intent, func(tx dialect.Write) error { return tx.DropSchema(dropped) }); err != nil {
		return inSchema(found, err)
	}
	for _, name := range dropped {
		t.findings.replace(name, nil)
	}
	return nil
}

// lockAmongOthers readies a table to be dropped with those that refer to it. The database refuses if one stays.
func lockAmongOthers(tx dialect.Write) error {
	if _, err := tx.Lock(); err != nil {
		return err
	}
	dependencies, err := tx.Dependencies()
	dependencies = slices.DeleteFunc(dependencies, func(d dialect.Dependency) bool { return d.Kind == dialect.Reference || d.Kind == dialect.Heir })
	if err := cmp.Or(err, checkDependencies(dialect.Drop, dependencies)); err != nil {
		return err
	}
	return tx.Claim(allRows)
}

// findSchema spells a schema as the database does, or returns "".
func (s *source) findSchema(ctx context.Context, name string) (string, error) {
	schemas, err := s.EmptySchemas(ctx)
	at := slices.Index(schemas, name)
	if at < 0 {
		at = slices.IndexFunc(schemas, func(schema string) bool { return strings.EqualFold(schema, name) })
	}
	if at < 0 {
		return "", err
	}
	return schemas[at], err
}

func inSchema(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("schema %s: %w", name, err)
}
