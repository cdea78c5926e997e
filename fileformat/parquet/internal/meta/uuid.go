package meta

import (
	"strconv"
	"strings"

	pq "github.com/parquet-go/parquet-go/format"
)

// UUIDProperty is the footer's key for the text columns that hold UUIDs. Its
// value has their positions among the schema's elements, between spaces. The
// gateway writes UUIDs as text, as Spark cannot open a file with Parquet's type.
const UUIDProperty = "flightgate.uuids"

// CreatedBy marks the gateway's files, in the form without which Spark distrusts
// the bounds of text. Another writer may copy the property to other columns.
const CreatedBy = "flightgate version 1.0.0 (build 1)"

type uuidText struct{ pq.StringType }

func markUUIDs(meta *fileMetadata) {
	for _, property := range meta.Properties {
		if property.Key != UUIDProperty || meta.CreatedBy != CreatedBy {
			continue
		}
		for position := range strings.FieldsSeq(property.Value) {
			if i, err := strconv.Atoi(position); err == nil && i >= 0 && i < len(meta.Schema) {
				meta.Schema[i].LogicalType.Value = &uuidText{}
			}
		}
	}
}
