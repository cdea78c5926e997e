package carrier

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// SourceTypesKey is the metadata of a result's column that is text only for the
// client's sake. It lets another gateway compare the values as this one does.
const SourceTypesKey = "flightgate.source_types"

// WithSourceTypes marks a result's column as being this column of a table.
func WithSourceTypes(result, column arrow.Field) arrow.Field {
	var scalars []pushdown.Type
	pushdown.MapScalars(column, func(scalar arrow.Field) arrow.Field {
		scalars = append(scalars, pushdown.TypeOf(scalar))
		return scalar
	})
	if slices.ContainsFunc(scalars, travelsAsText) {
		encoded, _ := json.Marshal(scalars) // text and numbers always encode
		result.Metadata = arrow.NewMetadata(append(slices.Clip(result.Metadata.Keys()), SourceTypesKey), append(slices.Clip(result.Metadata.Values()), string(encoded)))
	}
	return result
}

func travelsAsText(t pushdown.Type) bool {
	return t.Kind == pushdown.Enum || t.Kind == pushdown.Opaque || t.Kind == pushdown.Variant
}

// RestoreSourceTypes gives the carrier of a result's column its enums and opaque
// types back. It is not whole if a variant had to stay JSON.
func RestoreSourceTypes(carried, given arrow.Field) (_ arrow.Field, whole bool) {
	var scalars []pushdown.Type
	encoded, marked := given.Metadata.GetValue(SourceTypesKey)
	if !marked || json.Unmarshal([]byte(encoded), &scalars) != nil {
		return carried, !marked
	}
	whole = true
	carried = pushdown.MapScalars(carried, func(scalar arrow.Field) arrow.Field {
		var was pushdown.Type
		if len(scalars) > 0 {
			was, scalars = scalars[0], scalars[1:]
		}
		if travelsAsText(was) && was.Detail != "" && scalar.Type.ID() == arrow.STRING {
			return was.Field(scalar.Name)
		}
		whole = whole && !travelsAsText(was)
		return scalar
	})
	return carried, whole
}
