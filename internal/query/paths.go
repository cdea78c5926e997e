package query

import (
	"path"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// pathFunctions are DuckDB's readers and their formats. The gateway's sources
// answer them; DuckDB's own never run.
var pathFunctions = map[string]string{
	"read_parquet": "parquet", "parquet_scan": "parquet", "delta_scan": "delta",
	"read_csv": "csv", "read_csv_auto": "csv",
	"read_json": "json", "read_json_auto": "json", "read_ndjson": "json", "read_ndjson_auto": "json",
}

// pathFormats may stand before a path, as in Spark's csv.`path`.
var pathFormats = []string{"parquet", "csv", "tsv", "json", "text", "delta"}

// definitionOfName reads a name that is no table's as a path, if it looks like one.
func definitionOfName(name []string) (pushdown.Definition, bool) {
	definition := pushdown.Definition{Paths: name[len(name)-1:]}
	if len(name) == 2 {
		definition.Format = strings.ToLower(name[0])
		return definition, slices.Contains(pathFormats, definition.Format)
	}
	return definition, len(name) == 1 && strings.ContainsAny(name[0], "/.*")
}

// pathAlias is the file's name without its extensions, as in DuckDB.
func pathAlias(location string) string {
	if stem, _, _ := strings.Cut(path.Base(location), "."); stem != "" {
		return stem
	}
	return location
}

// definitionOfCall reads a call such as read_csv(['a', 'b'], header = true).
func definitionOfCall(call node) (pushdown.Definition, error) {
	definition := pushdown.Definition{Format: pathFunctions[call.function()], Options: map[string]string{}}
	for i, argument := range call.nodes("arguments") {
		name, value := namedArgument(argument)
		texts, ok := optionTexts(value)
		switch {
		case !ok || (name == "") != (i == 0):
			return definition, pushdown.Errorf(pushdown.InvalidArgument,
				"%s takes a path or a list of paths, then options as name = value; all must be plain constants", call.function())
		case i == 0:
			definition.Paths = texts
		case name == "columns":
			definition.Options["schema"] = strings.Join(texts, ", ")
		default:
			definition.Options[name] = strings.Join(texts, ",")
		}
	}
	if len(definition.Paths) == 0 {
		return definition, pushdown.Errorf(pushdown.InvalidArgument, "%s needs a path", call.function())
	}
	return definition, nil
}

// namedArgument reads name = value and name => value. Any other has no name.
func namedArgument(argument node) (name string, value node) {
	name, value = argument.text("name"), argument.child("expression")
	if names := value.child("left").texts("column_names"); value.text("type") == "COMPARE_EQUAL" && len(names) == 1 {
		name, value = names[0], value.child("right")
	}
	return strings.ToLower(name), value
}

// optionTexts flattens a constant, a list of them, or a struct of column types.
func optionTexts(value node) (texts []string, ok bool) {
	if value.class() == "CAST" { // as a bound parameter is
		value = value.child("child")
	}
	if kind, text, ok := constantText(value); ok {
		return []string{text}, kind != "NULL_LITERAL"
	}
	if function := value.function(); function != "list_value" && function != "struct_pack" {
		return nil, false
	}
	for _, item := range value.nodes("arguments") {
		_, text, ok := constantText(item.child("expression"))
		if !ok {
			return nil, false
		}
		if name := item.text("name"); name != "" {
			text = pushdown.QuoteName(name) + " " + text
		}
		texts = append(texts, text)
	}
	return texts, true
}
