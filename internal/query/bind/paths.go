package bind

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"flightgate/internal/query/sqltree"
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
func definitionOfCall(call *sqltree.Call) (pushdown.Definition, error) {
	definition := pushdown.Definition{Format: pathFunctions[call.Name()], Options: map[string]string{}}
	for i, argument := range call.Arguments {
		name, value := namedArgument(argument)
		option, ok := optionOf(value)
		if name == "columns" {
			name = "schema"
		}
		switch _, repeated := definition.Options[name]; {
		case !ok || (name == "") != (i == 0) || i == 0 && option.keys != nil:
			return definition, pushdown.Errorf(pushdown.InvalidArgument,
				"%s takes a path or a list of paths, then options as name = value; all must be plain constants", call.Name())
		case i == 0:
			definition.Paths = option.texts
		case repeated:
			return definition, pushdown.Errorf(pushdown.InvalidArgument, "the option %s is given twice", name)
		default:
			definition.Options[name] = option.text(name)
		}
	}
	if definition.Format == "json" && strings.EqualFold(definition.Options["format"], "auto") {
		delete(definition.Options, "format") // which asks for what is always done
	}
	if len(definition.Paths) == 0 {
		return definition, pushdown.Errorf(pushdown.InvalidArgument, "%s needs a path", call.Name())
	}
	return definition, nil
}

// namedArgument reads name = value and name => value. Any other has no name.
func namedArgument(argument *sqltree.Argument) (name string, value sqltree.Node) {
	if equality, ok := argument.Value.(*sqltree.Comparison); ok && equality.Op() == pushdown.Equal {
		if column, ok := equality.Left.(*sqltree.Column); ok && len(column.Names) == 1 {
			return strings.ToLower(column.Names[0]), equality.Right
		}
	}
	return strings.ToLower(argument.Name), argument.Value
}

// option is a constant, a list of them, or with keys a struct of them.
type option struct {
	keys, texts []string
	isList      bool
}

func optionOf(value sqltree.Node) (o option, ok bool) {
	value = sqltree.Uncast(value) // as a bound parameter is in one
	if constant := sqltree.ConstantOf(value); constant.Kind != "" {
		return option{texts: []string{constant.Text}}, constant.Kind != sqltree.Null
	}
	call, ok := value.(*sqltree.Call)
	if !ok || call.Name() != "list_value" && call.Name() != "struct_pack" {
		return o, false
	}
	o.texts, o.isList = []string{}, call.Name() == "list_value"
	for _, item := range call.Arguments {
		constant := sqltree.ConstantOf(item.Value)
		if constant.Kind == "" || constant.Kind == sqltree.Null {
			return o, false
		}
		if o.texts = append(o.texts, constant.Text); !o.isList {
			o.keys = append(o.keys, item.Name)
		}
	}
	return o, true
}

// text spells an option for its source: a schema as a list of columns, which keeps
// their order, and any other list or struct as JSON.
func (o option) text(name string) string {
	var whole any = o.texts
	byKey, columns := map[string]string{}, slices.Clone(o.texts)
	for i, key := range o.keys {
		whole, byKey[key], columns[i] = byKey, o.texts[i], pushdown.QuoteName(key)+" "+o.texts[i]
	}
	if name == "schema" || !o.isList && o.keys == nil {
		return strings.Join(columns, ", ")
	}
	encoded, _ := json.Marshal(whole) // text always encodes
	return string(encoded)
}
