package fileformat

import (
	"strings"

	"flightgate/fileformat/delta"
	"flightgate/fileformat/tableformat"
)

// tableFormats are those that keep a log. Every other table is hive's. The file
// formats are listed in package formats.
var tableFormats = []*tableformat.Format{
	delta.Format,
	{Title: "a Hudi table", Marker: ".hoodie"},
	{Title: "a Spark streaming output (_spark_metadata)", Marker: "_spark_metadata"},
	{Title: "an Iceberg table", Marker: "metadata", Proof: func(name string) bool {
		return strings.Contains(name, ".metadata.json") || name == "version-hint.text"
	}},
}
