package sqltree

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/engine/enginetest"
)

// countingBinder counts the bytes of JSON that pass to and from DuckDB.
type countingBinder struct {
	engine.Binder
	parsed, printed int
}

func (b *countingBinder) Parse(ctx context.Context, sql string) (string, error) {
	tree, err := b.Binder.Parse(ctx, sql)
	b.parsed += len(tree)
	return tree, err
}

func (b *countingBinder) Print(ctx context.Context, tree string) (string, error) {
	b.printed += len(tree)
	return b.Binder.Print(ctx, tree)
}

// itemsIn leaves out the types of casts, which keep the place of the item that they came from.
func itemsIn(tree *Tree) (items []any) {
	for list := range All[*Operator](tree.Root) {
		for _, item := range list.Operands {
			items = append(items, item.(Expression).Info(), Uncast(item))
		}
	}
	return items
}

func TestLongListsParseAndPrintAsInDuckDB(t *testing.T) {
	binder := enginetest.New(t).Binder("")
	list := func(forms ...string) string {
		items := make([]string, 300)
		for i := range items {
			items[i] = fmt.Sprintf(forms[i%len(forms)], i*i)
		}
		return strings.Join(items, ", ")
	}
	plain := list("%d", "-%d", "%d.50", "-0.%d", "'é''%d'", "'%d\n\\'") + ", NULL, 007, 1., -0, -0.0, 123456789012345678901234567890, ''"
	casts := list("CAST(%d AS BIGINT)", "CAST(-%d AS BIGINT)", "CAST(%d.5 AS DECIMAL(9, 1))", "CAST('%d' AS VARCHAR)")
	for _, each := range []struct {
		sql                        string
		parsesLittle, printsLittle bool
	}{
		{"SELECT a IN (" + plain + ") FROM t WHERE b NOT IN ( /* , */ " + list("-%d1") + ")", true, true},
		{"FROM t WHERE a IN (" + casts + ") AND b", true, false},
		{"FROM t WHERE a IN (" + plain + ", .5, b + 1)", false, false},
		{"PIVOT t ON a IN (" + list("%d") + ") USING sum(x)", false, false},
	} {
		counting := &countingBinder{Binder: binder}
		whole, err := parseAll(t.Context(), binder, each.sql)
		if err != nil {
			t.Fatal(err)
		}
		tree := parse(t, counting, each.sql)
		if !reflect.DeepEqual(itemsIn(tree), itemsIn(whole)) {
			t.Errorf("the tree differs from DuckDB's: %.80s", each.sql)
		}
		encoded, _ := binder.Parse(t.Context(), each.sql)
		want, _ := binder.Print(t.Context(), encoded)
		if got, err := Print(t.Context(), counting, tree.Root); err != nil || got != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
		if little := len(encoded) / 5; counting.parsed < little != each.parsesLittle || counting.printed < little != each.printsLittle {
			t.Errorf("of %d bytes, %d were parsed and %d printed: %.80s", len(encoded), counting.parsed, counting.printed, each.sql)
		}
	}
}
