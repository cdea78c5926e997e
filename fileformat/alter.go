package fileformat

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/internal/table"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

func (t *transaction) AddColumn(ctx context.Context, name pushdown.TableName, column arrow.Field, _ pushdown.Constraints) (err error) {
	defer func() { err = table.Fault(name.Table, err) }()
	target, err := t.existing(ctx, name)
	if err != nil {
		return err
	}
	version, encoder := target.Table, formats.Default.Driver.(format.Encoder)
	switch {
	case pushdown.FindColumn(version.Schema(), column.Name) >= 0:
		return pushdown.Errorf(pushdown.AlreadyExists, "it already has a column %q", column.Name)
	case slices.ContainsFunc(version.Options.Schema, func(field arrow.Field) bool { return !version.IsKey(field.Name) }):
		return pushdown.Errorf(pushdown.FailedPrecondition, "its columns are those of its option schema; add the column there")
	}
	column = encoder.Stored(column)
	column.Nullable = true
	if _, err := encoder.NewEncoding(format.Target{Fields: []arrow.Field{column}}); err != nil {
		return err
	}
	return target.Draft.AddColumn(ctx, version.Schema().Fields(), version.Keys, column)
}

func (t *transaction) DropColumn(_ context.Context, name pushdown.TableName, _ string) error {
	return refuseByName(name, "dropped", "EXCLUDE")
}

func (t *transaction) RenameColumn(_ context.Context, name pushdown.TableName, _, _ string) error {
	return refuseByName(name, "renamed", "RENAME")
}

func refuseByName(name pushdown.TableName, what, clause pushdown.Public) error {
	return table.Fault(name.Table, pushdown.Errorf(pushdown.Unimplemented, "a column cannot be %s, as each Parquet file stores it by name; "+
		"use a view, or rewrite the rows with CREATE OR REPLACE TABLE … AS SELECT * %s (…)", what, clause))
}

func (t *transaction) RenameTable(ctx context.Context, name pushdown.TableName, to string) (err error) {
	defer func() { err = table.Fault(name.Table, err) }()
	from, draft, err := t.leaving(ctx, name)
	if err != nil {
		return err
	} else if from.Path == storage.Root {
		return pushdown.Errorf(pushdown.FailedPrecondition, "it is the whole source, and has its folder's name; serve the folder above it to rename it")
	}
	at, exists, err := t.source.locate(ctx, pushdown.TableName{Schema: from.Name.Schema, Table: to}, true, t.adjust)
	switch configured := cmp.Or(at.Options, from.Options); {
	case exists:
		return pushdown.Errorf(pushdown.AlreadyExists, "there is a table %q already; drop it first, or choose another name", to)
	case err != nil:
		return err
	case configured != nil:
		return pushdown.Errorf(pushdown.FailedPrecondition, "the configuration has options for the name %q or %q, "+
			"so its rows would be read in another way; take those out first", from.Name.Table, to)
	}
	successor, err := t.reserve(ctx, at)
	if err != nil {
		return err
	}
	return draft.MoveTo(ctx, successor, t.target(from).Allow)
}
