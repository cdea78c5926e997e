package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

func castOf(value, typeName string) string { return "CAST(" + value + " AS " + typeName + ")" }

// changedBy returns SQL that is true where a cast would change a value, and
// otherwise false or NULL. Depth keeps the parameters of nested lambdas apart.
func changedBy(value string, from, to arrow.Field, depth int) string {
	anyItem := func(list string, from, to arrow.Field) string {
		item := fmt.Sprint("item", depth)
		return fmt.Sprintf("len(list_filter(%s, lambda %s: %s)) > 0", list, item, changedBy(item, from, to, depth+1))
	}
	if target := pushdown.TypeOf(to).Kind; pushdown.SameType(from, to) || target == pushdown.Varchar {
		return "false"
	}
	if parts := withTextLeaves(to); pushdown.TypeOf(from).Kind == pushdown.Varchar && parts.Type.ID() != arrow.STRING {
		return changedBy(castOf(value, pushdown.TypeName(parts)), parts, to, depth)
	}
	if from.Type.ID() == to.Type.ID() {
		switch source := from.Type.(type) {
		case *arrow.ListType:
			return anyItem(value, source.ElemField(), to.Type.(*arrow.ListType).ElemField())
		case *arrow.MapType:
			target := to.Type.(*arrow.MapType)
			return anyItem("map_keys("+value+")", source.KeyField(), target.KeyField()) + " OR " +
				anyItem("map_values("+value+")", source.ItemField(), target.ItemField())
		case *arrow.StructType:
			return memberChangedBy(value, source.Fields(), to.Type.(*arrow.StructType).Fields(), depth)
		}
	}
	return scalarChangedBy(value, from, to)
}

// withTextLeaves is the type that takes a nested value's text apart, and reads none of the parts.
func withTextLeaves(field arrow.Field) arrow.Field {
	switch nested := field.Type.(type) {
	case *arrow.ListType:
		field.Type = arrow.ListOfField(withTextLeaves(nested.ElemField()))
	case *arrow.MapType:
		field.Type = arrow.MapOf(withTextLeaves(nested.KeyField()).Type, withTextLeaves(nested.ItemField()).Type)
	case *arrow.StructType:
		members := nested.Fields()
		for i, member := range members {
			members[i] = withTextLeaves(member)
		}
		field.Type = arrow.StructOf(members...)
	default:
		return pushdown.Type{Kind: pushdown.Varchar}.Field(field.Name)
	}
	return field
}

// memberChangedBy matches fields by name, as the cast does. It drops the rest.
func memberChangedBy(value string, from, to []arrow.Field, depth int) string {
	tests, names := make([]string, len(from)), pushdown.IndexNames(to)
	for i, field := range from {
		member := fmt.Sprintf("struct_extract_at(%s, %d)", value, i+1)
		if tests[i] = member + " IS NOT NULL"; names.Find(field.Name) >= 0 {
			tests[i] = changedBy(member, field, to[names.Find(field.Name)], depth)
		}
	}
	return strings.Join(tests, " OR ")
}

// scalarChangedBy asks that the result casts back to the value. Text has many
// spellings of one value, so its digits, or a wider reading of it, are compared instead.
func scalarChangedBy(value string, from, to arrow.Field) string {
	source, target := pushdown.TypeOf(from).Kind, pushdown.TypeOf(to).Kind
	result := castOf(value, pushdown.TypeName(to))
	printed := castOf(result, "VARCHAR")
	noWayBack := func(result string) string {
		return fmt.Sprintf("(TRY_CAST(%s AS %s) IS DISTINCT FROM %s)", result, pushdown.TypeName(from), value)
	}
	finerThan := func(digits int) string { return fmt.Sprintf(`regexp_matches(%s, '\.\d{%d}0*[1-9]')`, value, digits) }
	// The cast to a time passes over a date before it, and a zone or anything else after it.
	moreThanTime := fmt.Sprintf(`NOT regexp_full_match(%s, '\s*\d+:[\d:.]*\s*')`, value)
	switch {
	case source == pushdown.Decimal && target.IsFloat(), source.IsFloat() && target == pushdown.Decimal:
		return noWayBack(result) + " AND " + noWayBack(printed) // 0.1 is one number in both, though not to the last bit
	case source != pushdown.Varchar || target == pushdown.Other:
		return noWayBack(result)
	case target.IsInteger(), target.IsFloat(), target == pushdown.Decimal:
		return significantDigits(value) + " <> " + significantDigits(printed)
	case target == pushdown.TimestampTZNS:
		return finerThan(9)
	case target == pushdown.TimestampNS:
		return fmt.Sprintf("%s OR abs(epoch_us(TRY_CAST(%s AS TIMESTAMPTZ)) - epoch_us(TRY_CAST(%s AS TIMESTAMPTZ))) > 1", finerThan(9), value, result)
	case target == pushdown.TimeNS:
		return finerThan(9) + " OR " + moreThanTime
	case target == pushdown.Time:
		return finerThan(6) + " OR " + moreThanTime
	case target == pushdown.Interval:
		return fmt.Sprintf(`%s OR regexp_matches(%s, '(?i)\.(0*[1-9]\d*\s*(us|micro)|\d{3}0*[1-9]\d*\s*(ms|milli))')`, finerThan(6), value)
	case slices.Contains([]pushdown.Kind{pushdown.Date, pushdown.TimestampS, pushdown.TimestampMS, pushdown.Timestamp, pushdown.TimestampTZ}, target):
		return fmt.Sprintf("%s OR TRY_CAST(%s AS TIMESTAMPTZ) <> TRY_CAST(%s AS TIMESTAMPTZ)", finerThan(6), value, result)
	}
	return "false"
}

// significantDigits are the same in every spelling of a number, and rounding changes them.
func significantDigits(text string) string {
	return `trim(regexp_replace(` + text + `, '[eE].*|\D', '', 'g'), '0')`
}
