package writes

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat"
	"flightgate/pushdown"
)

// statement is one step of a transaction.
type statement func(context.Context, pushdown.Transaction) error

var alone = pushdown.TransactionOptions{OneStatement: true}

func named(table string) pushdown.TableName { return pushdown.TableName{Table: table} }

func committing(options pushdown.TransactionOptions, statements ...statement) func(*fileformat.Source) error {
	return func(source *fileformat.Source) error {
		ctx := context.Background()
		within, err := source.Begin(ctx, options)
		if err != nil {
			return err
		}
		defer func() { _ = within.Close() }()
		for _, run := range statements {
			if err := run(ctx, within); err != nil {
				return err
			}
		}
		return within.Commit(ctx)
	}
}

func together(statements ...statement) func(*fileformat.Source) error {
	return committing(pushdown.TransactionOptions{}, statements...)
}

// started returns a transaction that has run some statements.
func started(t *testing.T, source *fileformat.Source, statements ...statement) pushdown.Transaction {
	t.Helper()
	within, err := source.Begin(t.Context(), pushdown.TransactionOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, within.Close()) })
	for _, run := range statements {
		must(t, run(t.Context(), within))
	}
	return within
}

func writing(table string, write pushdown.Write, rows string) statement {
	return func(ctx context.Context, within pushdown.Transaction) error {
		write.Table = named(table)
		return finish(begin(ctx, within, write, rows))
	}
}

func creating(table, rows string) statement  { return writing(table, change(pushdown.Create), rows) }
func appending(table, rows string) statement { return writing(table, change(pushdown.Append), rows) }

func removing(table string, purge bool) statement {
	return func(ctx context.Context, within pushdown.Transaction) error {
		return within.DropTable(ctx, named(table), purge)
	}
}

func renaming(table, to string) statement {
	return func(ctx context.Context, within pushdown.Transaction) error {
		return within.(pushdown.Alterer).RenameTable(ctx, named(table), to)
	}
}

func addingColumn(table, column string) statement {
	return func(ctx context.Context, within pushdown.Transaction) error {
		return within.(pushdown.Alterer).AddColumn(ctx, named(table), text.Field(column), pushdown.Constraints{})
	}
}

// editing has an editor take one batch.
func editing(table string, action pushdown.Action, batchOf func(pushdown.Table) (arrow.RecordBatch, error)) statement {
	return func(ctx context.Context, within pushdown.Transaction) error {
		editor, err := within.BeginEdit(ctx, named(table), pushdown.EditOptions{ReadOptions: lent})
		if err != nil {
			return err
		}
		defer func() { _ = editor.Close() }()
		addressed, err := editor.Addressed()
		if err != nil {
			return err
		}
		if err := editor.Start([]pushdown.Action{action}); err != nil {
			return err
		}
		batch, err := batchOf(addressed)
		if err != nil {
			return err
		}
		defer batch.Release()
		if err := editor.Write([]arrow.RecordBatch{batch}); err != nil {
			return err
		}
		return editor.Commit()
	}
}

func deleting(table string, ids ...int64) statement {
	return editing(table, pushdown.Action{Verb: pushdown.Delete}, func(addressed pushdown.Table) (arrow.RecordBatch, error) {
		var addresses []int64
		last := addressed.Schema().NumFields() - 1
		err := pushdown.ReadScan(context.Background(), addressed.Scan(), lent, func(batch arrow.RecordBatch) error {
			for row, id := range batch.Column(0).(*array.Int64).Int64Values() {
				if slices.Contains(ids, id) {
					addresses = append(addresses, batch.Column(last).(*array.Int64).Value(row))
				}
			}
			return nil
		})
		slices.Sort(addresses)
		builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(addressed.Schema().Fields()[last:], nil))
		defer builder.Release()
		builder.Field(0).(*array.Int64Builder).AppendValues(addresses, nil)
		return builder.NewRecordBatch(), err
	})
}

// merging inserts rows, as a MERGE does that found no match for them.
func merging(rows string) statement {
	return editing("events", pushdown.Action{Verb: pushdown.Insert, Columns: columns.Fields()}, func(pushdown.Table) (arrow.RecordBatch, error) {
		return batchOf(columns, rows)
	})
}

func compacting(source *fileformat.Source) error {
	return committing(alone, func(ctx context.Context, within pushdown.Transaction) error {
		compaction, err := within.(pushdown.Compactor).BeginCompaction(ctx, events, pushdown.CompactionOptions{ReadOptions: lent})
		if err != nil {
			return err
		}
		if rows := compaction.Rows(); rows != nil {
			if err = pushdown.ReadScan(ctx, rows.Scan(), lent, compaction.Write); err != nil {
				_ = compaction.Close()
			}
		}
		return finish(compaction, err)
	})(source)
}

// state spells the rows of events, and then those of the other tables that scenarios use.
// A table's third column shows after a +.
func state(source pushdown.Source) (string, error) {
	var tables []string
	for _, name := range []string{"events", "archive", "history"} {
		table, err := source.Table(context.Background(), named(name))
		if pushdown.CodeOf(err) == pushdown.NotFound {
			if name == "events" {
				tables = append(tables, absent)
			}
			continue
		} else if err != nil {
			return "", err
		}
		rows, err := scan(table)
		if err != nil {
			return "", err
		}
		for _, added := range table.Schema().Fields()[2:] {
			rows += " +" + added.Name
		}
		if name != "events" {
			rows = name + " " + rows
		}
		tables = append(tables, rows)
	}
	return strings.Join(tables, "; "), nil
}

func stateOf(t testing.TB, source pushdown.Source) string {
	t.Helper()
	rows, err := state(source)
	must(t, err)
	return rows
}

// filesOf counts the files that a scan reads.
func filesOf(table pushdown.Table) (files int, _ error) {
	for split, err := range table.Scan().Splits(context.Background(), pushdown.PlanOptions{}) {
		if err != nil {
			return 0, err
		}
		files += strings.Count(string(split.Data), ".parquet")
	}
	return files, nil
}
