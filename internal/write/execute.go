package write

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Execute runs a statement for which [statement.IsWrite] holds, and returns how many rows it
// changed. It runs once for each row of parameters, if there are any. The request has no SQL.
func (t *Transaction) Execute(ctx context.Context, request bind.Request, parsed statement.Statement, parameters array.RecordReader) (int64, error) {
	if edit, ok := parsed.(statement.Edit); ok {
		return t.edit(ctx, request, edit, parameters)
	}
	load, sql := loadOf(parsed)
	if request.SQL, load.Stream = sql, parameters; parameters != nil && sql == "" {
		return 0, pushdown.Errorf(pushdown.InvalidArgument, "the statement takes no parameters")
	}
	switch parsed := parsed.(type) {
	case statement.DropTable:
		return 0, t.dropTable(ctx, request, parsed)
	case statement.AlterTable:
		return 0, t.alterTable(ctx, request, parsed)
	case statement.CreateSchema:
		return 0, t.createSchema(ctx, request, parsed)
	case statement.DropSchema:
		return 0, t.dropSchema(ctx, request, parsed)
	case statement.Optimize:
		return t.optimize(ctx, request, parsed)
	}
	return t.Load(ctx, request, load)
}

// Load is [Run] within the transaction.
func (t *Transaction) Load(ctx context.Context, request bind.Request, load Statement) (rows int64, err error) {
	next := step{verb: "INSERT", standsAlone: true, work: func(s *query.Service, _ pushdown.Transaction) (err error) {
		rows, err = Run(ctx, s, request, load)
		return err
	}}
	if next.target, err = t.target(request, load.Table); err != nil {
		return 0, err
	}
	switch {
	case load.Mode == pushdown.Replace:
		next.verb, next.effect = "CREATE OR REPLACE TABLE", pushdown.ReplacesTable
	case load.Mode == pushdown.Create && (load.IfExists == Fail || t.autocommits || !exists(ctx, next.target)):
		next.verb, next.effect = "CREATE TABLE", pushdown.CreatesTable
	}
	err = t.run(ctx, next)
	return rows, err
}

func exists(ctx context.Context, target catalog.Target) bool {
	_, err := target.Table(ctx)
	return err == nil
}

// target finds a table as the transaction sees it, but with the source itself to write to.
func (t *Transaction) target(request bind.Request, name []string) (catalog.Target, error) {
	target, err := targetOf(t.Queries(), request, name)
	return target.Outside(), err
}

func targetOf(s *query.Service, request bind.Request, name []string) (catalog.Target, error) {
	return s.Catalog().WithTemporary(request.Views).Target(request.Principal, request.Settings.Place, name...)
}

func (t *Transaction) dropTable(ctx context.Context, request bind.Request, drop statement.DropTable) (err error) {
	next := step{verb: "DROP TABLE", effect: pushdown.DropsTable, standsAlone: true, work: func(s *query.Service, _ pushdown.Transaction) error {
		target, err := removable(ctx, s, request, drop.Name)
		if err != nil {
			return err
		}
		return target.Source.DropTable(ctx, target.Name, drop.Purge)
	}}
	if drop.Purge {
		next.effect = pushdown.PurgesTable
	}
	if next.target, err = t.target(request, drop.Name); err == nil {
		err = t.run(ctx, next)
	}
	return unless(drop.IfExists, pushdown.NotFound, err)
}

func removable(ctx context.Context, s *query.Service, request bind.Request, name []string) (catalog.Target, error) {
	target, err := targetOf(s, request, name)
	if err == nil {
		err = target.MayRemoveRows(ctx)
	}
	return target, err
}

// Parameters checks a statement for which [statement.IsWrite] holds without running it,
// and returns its parameters. The request has no SQL.
func Parameters(ctx context.Context, s *query.Service, request bind.Request, parsed statement.Statement) (_ *arrow.Schema, err error) {
	defer pushdown.Recover(&err)
	if parsed, ok := parsed.(statement.Edit); ok {
		e, err := newEdit(ctx, s, request, parsed)
		if err != nil {
			return nil, err
		}
		return e.parameters()
	}
	load, sql := loadOf(parsed)
	if request.SQL = sql; load.Table == nil {
		return arrow.NewSchema(nil, nil), nil
	}
	return describe(ctx, s, request, load)
}

// loadOf returns the change that a CREATE TABLE or INSERT makes, and its query.
func loadOf(stmt statement.Statement) (change Statement, sql string) {
	switch parsed := stmt.(type) {
	case statement.CreateTable:
		change = Statement{Table: parsed.Name, Mode: pushdown.Create, Constraints: parsed.Constraints, PartitionBy: parsed.PartitionBy, Options: parsed.Options}
		if parsed.Replace {
			change.Mode = pushdown.Replace
		}
		if parsed.IfNotExists {
			change.IfExists = Skip
		}
		for _, column := range parsed.Columns {
			change.Declared = append(change.Declared, catalog.Column(column))
		}
		sql = parsed.SQL
	case statement.Insert:
		change = Statement{Table: parsed.Name, Mode: pushdown.Append, Columns: parsed.Columns, ByName: parsed.ByName}
		if parsed.Overwrite {
			change.Mode = pushdown.Overwrite
		}
		for _, value := range parsed.Partition {
			change.Partition = append(change.Partition, PartitionValue(value))
		}
		sql = parsed.SQL
	}
	return change, sql
}
