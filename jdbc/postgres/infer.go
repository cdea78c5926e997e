package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// The catalog gives neither the scale of a plain numeric nor, in any way that binds its
// values, the depth of an array. Each bit of [dialect.Seen.Sorts] stands for a depth.

func (a attribute) isUnsized() bool {
	_, isSized := numericType(a.Modifier)
	return a.OID == pgtype.NumericOID && !isSized
}

func (a attribute) holdsUnsized() bool {
	return a.isUnsized() || slices.ContainsFunc(a.Members, attribute.holdsUnsized)
}

// within returns a query whose column v has the scalars of a value that are wanted, at any
// depth of arrays and rows, or "" if its type has none.
func (a attribute) within(value string, isWanted func(attribute) bool) string {
	if element := a; a.Dimensions > 0 {
		element.Dimensions = 0
		if each := element.within("elements.element", isWanted); each != "" {
			return "SELECT v FROM (SELECT unnest(" + value + ") AS element) AS elements, LATERAL (" + each + ") AS scalars"
		}
		return ""
	}
	if isWanted(a) {
		return "SELECT " + value + "::" + a.Qualified + " AS v"
	}
	var queries []string
	for _, member := range a.Members {
		if query := member.within("("+value+")."+pushdown.QuoteName(member.Name), isWanted); query != "" {
			queries = append(queries, query)
		}
	}
	return strings.Join(queries, " UNION ALL ")
}

// The digits before and after the point of @1. NaN and the infinities have no scale.
var digitCounts = []string{
	"CASE WHEN scale(@1) >= 0 THEN length(ltrim(trunc(@1)::text, '-0')) END",
	fmt.Sprintf("CASE WHEN scale(@1) <= %d THEN scale(@1) ELSE length(rtrim(split_part(@1::text, '.', 2), '0')) END", dialect.KeptZeros),
}

func (c *conn) Survey(ctx context.Context, columns []*dialect.Column, from string) ([]dialect.Seen, int, error) {
	names, items := make([]string, len(columns)), []string{"count(*)"}
	for i, column := range columns {
		a, value := column.Data.(attribute), fmt.Sprint("surveyed.c", i)
		names[i] = fmt.Sprint(pushdown.QuoteName(a.Name), " AS c", i)
		var numbers [3]string
		for j, count := range digitCounts {
			if scalars := a.within(value, attribute.isUnsized); a.isUnsized() && a.Dimensions == 0 {
				numbers[j] = "max(" + expand(count, value) + ")"
			} else if scalars != "" {
				numbers[j] = "max((SELECT max(" + expand(count, "v") + ") FROM (" + scalars + ") AS numbers))"
			}
		}
		if a.Dimensions > 0 {
			numbers[2] = "bit_or(1 << array_ndims(" + value + "))"
		}
		for _, number := range numbers {
			items = append(items, cmp.Or(number, "0"))
		}
	}
	// One value holds all the numbers, as a select list has room for fewer than a wide table gives.
	rows, err := c.texts(ctx, "SELECT array_to_string(ARRAY["+strings.Join(items, "::text, ")+"::text], ',', '')"+
		" FROM (SELECT "+strings.Join(names, ", ")+" FROM "+from+") AS surveyed")
	if err != nil {
		return nil, 0, err
	}
	seen, count := dialect.SeenIn(strings.Split(rows[0][0], ","))
	return seen, count, nil
}

func (d *database) Infer(column dialect.Column, seen dialect.Seen) (dialect.Column, bool) {
	t, holds := seen.Decimal()
	a := column.Data.(attribute).sized(t)
	if depths := uint32(seen.Sorts); bits.OnesCount32(depths) == 1 {
		a.Dimensions = bits.TrailingZeros32(depths)
	} else if depths != 0 {
		holds = false
	}
	return d.column(a), holds
}

func (a attribute) sized(t pushdown.Type) attribute {
	if a.Members = slices.Clone(a.Members); a.isUnsized() {
		a.Sized = t
	}
	for i, member := range a.Members {
		a.Members[i] = member.sized(t)
	}
	return a
}

func (d *database) Retype(column dialect.Column, as arrow.Field) (dialect.Column, bool) {
	a := column.Data.(attribute)
	element, depth := elementOf(as)
	if depth > 0 && a.Dimensions == 0 {
		return column, false
	}
	t := pushdown.TypeOf(element)
	if a.AsText = t.Kind == pushdown.Varchar; t.Kind == pushdown.Decimal && a.OID == pgtype.NumericOID {
		a.Sized = t
	}
	if a.Dimensions > 0 && depth == 0 { // the text of the whole array
		if !a.AsText {
			return column, false
		}
		a.OID, a.Base = 0, ""
	}
	if a.Dimensions = depth; a.AsText {
		a.Members = nil
	}
	retyped := d.column(a)
	if pushdown.SameType(retyped.Field, as) {
		return retyped, true
	}
	if a.OID == moneyOID && (t.Kind.IsFloat() || t.Kind.IsInteger() || t.Kind == pushdown.Decimal) {
		return d.moneyAs(a, as), true
	}
	return retyped, false
}

// moneyAs has a number parsed from money's digits, as its own text has a currency sign.
func (d *database) moneyAs(a attribute, as arrow.Field) dialect.Column {
	digits := a.value() + "::text" + strings.Repeat("[]", min(a.Dimensions, 1))
	a.AsText = true
	column := d.column(a)
	text := column.Field
	column.Field, column.Text, column.Select, column.Term = as, &text, digits, sqlgen.Term{}
	return column
}

// takes keeps every digit of the numbers that a write gives, and the depth of its arrays.
func (a attribute) takes(given arrow.Field) arrow.Field {
	element, depth := elementOf(given)
	own, ownDepth := elementOf(a.field())
	if depth == 0 || ownDepth == 0 {
		depth = ownDepth
	}
	switch {
	case a.isUnsized():
		own = dialect.TakeDigits(element)
	case a.holdsUnsized():
		members := own.Type.(*arrow.StructType).Fields()
		for i, member := range a.Members {
			members[i] = member.takes(pushdown.Type{Kind: pushdown.Varchar}.Field(member.Shown))
		}
		own.Type = arrow.StructOf(members...)
	}
	return listOf(own, depth)
}
