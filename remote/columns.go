package remote

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

// recast is a column that we give another name or type than it arrives with.
type recast struct {
	// given is the upstream's field, and sent its carrier, whose type is nil if there is none.
	given, sent arrow.Field
	// inferred says that the type was taken from the values.
	inferred bool
}

// setColumns gives each of the upstream's columns its name and type here.
func (t *table) setColumns(ctx context.Context, given []arrow.Field) error {
	names := make([]string, len(given))
	for i, field := range given {
		names[i] = field.Name
	}
	distinct := pushdown.DistinctNames(names)
	if !slices.Equal(names, distinct) { // no name is sure to mean one column, so all are read by position
		t.dialect = dialect{plansLate: t.dialect.plansLate}
	}
	declared := slices.Clone(t.source.typesOf(t.name))
	fields := make([]arrow.Field, len(given))
	for i, name := range distinct {
		var as *arrow.Field
		if at := slices.IndexFunc(declared, func(f arrow.Field) bool { return pushdown.SameName(f.Name, name) }); at >= 0 {
			as = new(declared[at])
			declared = slices.Delete(declared, at, at+1)
		}
		fields[i] = t.addColumn(name, given[i], as)
	}
	if len(declared) > 0 {
		return t.source.errorf(pushdown.InvalidArgument, "table %s has no column %q, which the option types names", t.name.Table, declared[0].Name)
	}
	t.schema = arrow.NewSchema(fields, nil)
	t.schema = arrow.NewSchema(t.infer(ctx), nil)
	return ctx.Err()
}

func (t *table) addColumn(name string, given arrow.Field, declared *arrow.Field) arrow.Field {
	sent, err := t.dialect.carrier(given)
	field, whole := sent, true
	if err == nil && t.dialect.isGateway {
		sent, whole = carrier.RestoreSourceTypes(sent, given)
		field = sent
	}
	how := recast{given: given, sent: sent}
	switch {
	case err != nil:
		how.sent.Type = nil
		field = pushdown.Unreadable(pushdown.Type{Kind: pushdown.Varchar}.Field(name), err.Error()+"; cast it in a view upstream")
	case declared != nil && !carrier.CanCast(sent, *declared):
		field = pushdown.Unreadable(field, fmt.Sprintf("the option types cannot make %s of %s", pushdown.TypeName(*declared), given.Type))
	case declared != nil:
		field = *declared
	case isWideDecimal(given.Type), isOrderedDictionary(given.Type) && t.dialect.syntax == nil:
		how.inferred = true
	case holdsWideDecimal(given):
		field = pushdown.Unreadable(field, "it holds decimals that no type here has; declare its type with the option types")
	}
	field.Name = name
	if err != nil || how.inferred || declared != nil && !field.Equal(sent) || name != given.Name {
		t.recast[name] = how
	}
	_, isRecast := t.recast[name]
	t.altered[name] = isRecast || !whole || !keepsMeaning(given.Type, sent)
	return field
}

// valuesType looks through the encodings of a type.
func valuesType(given arrow.DataType) arrow.DataType {
	switch t := given.(type) {
	case *arrow.DictionaryType:
		return valuesType(t.ValueType)
	case *arrow.RunEndEncodedType:
		return valuesType(t.Encoded())
	case arrow.ExtensionType:
		return valuesType(t.StorageType())
	}
	return given
}

// isWideDecimal reports whether a decimal's precision or scale is beyond DuckDB's, so that it is carried as text.
func isWideDecimal(given arrow.DataType) bool {
	carried, _ := carrier.Of(arrow.Field{Type: given})
	return arrow.IsDecimal(valuesType(given).ID()) && carried.Type.ID() == arrow.STRING
}

func holdsWideDecimal(given arrow.Field) bool {
	if nested, ok := valuesType(given.Type).(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), holdsWideDecimal)
	}
	return isWideDecimal(given.Type)
}

// isOrderedDictionary reports whether a type is Arrow's form of an enum.
func isOrderedDictionary(given arrow.DataType) bool {
	dictionary, ok := given.(*arrow.DictionaryType)
	carried, err := carrier.Of(arrow.Field{Type: given})
	return ok && dictionary.Ordered && err == nil && pushdown.TypeOf(carried).Kind == pushdown.Varchar
}

// keepsMeaning reports whether a type and its carrier differ only in layout.
func keepsMeaning(given arrow.DataType, carried arrow.Field) bool {
	switch t := given.(type) {
	case *arrow.DictionaryType:
		return pushdown.TypeOf(carried).Kind == pushdown.Varchar && keepsMeaning(t.ValueType, carried)
	case *arrow.LargeStringType, *arrow.StringViewType:
		return true
	case *arrow.TimestampType:
		return t.Unit == carried.Type.(*arrow.TimestampType).Unit
	case arrow.NestedType:
		if t.ID() != carried.Type.ID() {
			return false
		}
		for i, child := range carried.Type.(arrow.NestedType).Fields() {
			if own := pushdown.Child(t, i); !keepsMeaning(own.Type, child) || t.ID() == arrow.STRUCT && own.Name != child.Name {
				return false
			}
		}
		return true
	}
	return arrow.TypeEqual(given, carried.Type)
}
