package remote

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/metadata"

	"flightgate/pushdown"
)

const defaultSchema = "main"

// usualSchemas are what servers call a catalog's default schema.
var usualSchemas = []string{"main", "public", "default", ""}

// place is a schema of the upstream.
type place struct{ catalog, schema string }

// listed is a table, by our name for it and the upstream's.
type listed struct {
	name pushdown.TableName
	place
	isView bool
}

type listing struct {
	dialect dialect
	home    place
	tables  []listed
	// named has those of each schema by their names. Both are folded.
	named map[string]map[string][]listed
}

func (s *source) list(ctx context.Context) (*listing, error) {
	loops := s.loops.Load()
	d, err := s.detect(ctx)
	if err != nil {
		return nil, err
	}
	all := &listing{dialect: d, home: place{catalog: s.catalog}}
	if d.isGateway {
		if all.home, err = s.gatewayHome(ctx); err != nil {
			return nil, err
		}
	}
	var filter flightsql.GetTablesOpts
	if s.catalog != "" {
		filter.Catalog = &all.home.catalog
	}
	if err := s.eachRow(ctx, getTables(&filter), func(columns []arrow.Array, row int) {
		entry := listed{place: place{textAt(columns[0], row), textAt(columns[1], row)}}
		entry.name.Table, entry.isView = textAt(columns[2], row), strings.EqualFold(textAt(columns[3], row), "VIEW")
		if !pushdown.SameName(entry.schema, "information_schema") && (s.catalog == "" || pushdown.SameName(entry.catalog, s.catalog)) {
			all.tables = append(all.tables, entry)
		}
	}); err != nil {
		return nil, err
	}
	if s.loops.Load() != loops {
		return nil, s.cycle()
	}
	all.nameSchemas()
	return all, nil
}

func getTables(filter *flightsql.GetTablesOpts) planning {
	return func(ctx context.Context, client *flightsql.Client) (*flight.FlightInfo, error) {
		return client.GetTables(ctx, filter)
	}
}

// textAt copies a value, with NULL as "".
func textAt(column arrow.Array, row int) string {
	if column.IsNull(row) {
		return ""
	}
	return strings.Clone(column.ValueStr(row))
}

// detect asks the upstream what it is, unless the options say all that matters.
func (s *source) detect(ctx context.Context) (dialect, error) {
	if d := dialects[s.options.Dialect]; d.syntax != nil {
		return d, nil
	}
	info := map[flightsql.SqlInfo]string{}
	err := s.eachRow(ctx, func(ctx context.Context, client *flightsql.Client) (*flight.FlightInfo, error) {
		return client.GetSqlInfo(ctx, nil) // some servers refuse a list with an id that they lack
	}, func(columns []arrow.Array, row int) {
		ids, _ := columns[0].(*array.Uint32)
		if values, ok := columns[1].(*array.DenseUnion); ok && ids != nil {
			if texts, ok := values.Field(values.ChildID(row)).(*array.String); ok {
				info[flightsql.SqlInfo(ids.Value(row))] = textAt(texts, int(values.ValueOffset(row)))
			}
		}
	})
	if code := pushdown.CodeOf(err); err != nil && code != pushdown.Unimplemented && code != pushdown.NotFound {
		return dialect{}, err
	}
	switch name := strings.ToLower(info[flightsql.SqlInfoFlightSqlServerName]); {
	case s.options.Dialect != "":
	case name == "flightgate":
		return dialects["flightgate"], nil
	case strings.HasPrefix(name, "roapi"), strings.Contains(name, "datafusion"):
		return dialects["datafusion"], nil
	}
	if quote := info[flightsql.SqlInfoIdentifierQuoteChar]; quote == `"` || quote == "`" {
		return dialect{quote: quote}, nil
	}
	return dialect{}, nil
}

// gatewayHome asks a Flightgate where it looks for bare names.
func (s *source) gatewayHome(ctx context.Context) (home place, err error) {
	if s.catalog != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "flightgate-catalog", s.catalog)
	}
	err = s.call(ctx, func(ctx context.Context, client *flightsql.Client) error {
		result, err := client.GetSessionOptions(ctx, &flight.GetSessionOptionsRequest{})
		options := result.GetSessionOptions()
		home = place{options["catalog"].GetStringValue(), options["schema"].GetStringValue()}
		return err
	})
	return home, err
}

// nameSchemas fits two levels of names into one. The default catalog's schemas
// keep their names, and its default schema becomes ours. Another catalog's
// default schema takes the catalog's name, and the rest are CATALOG_SCHEMA.
func (l *listing) nameSchemas() {
	var places []place
	for _, entry := range l.tables {
		places = append(places, entry.place)
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.catalog, b.catalog), cmp.Compare(a.schema, b.schema))
	})
	if places = slices.Compact(places); l.home.schema == "" && len(places) > 0 {
		l.home = guessHome(places)
	}
	names, taken := map[place]string{l.home: defaultSchema}, map[string]bool{defaultSchema: true, "information_schema": true}
	for _, rule := range []func(place) (string, bool){
		func(p place) (string, bool) { return p.schema, p.catalog == l.home.catalog },
		func(p place) (string, bool) { return p.catalog, slices.Contains(usualSchemas, p.schema) },
		func(p place) (string, bool) { return p.catalog + "_" + p.schema, true },
		func(p place) (string, bool) { return p.catalog + "." + p.schema, true },
	} {
		for _, p := range places {
			if name, applies := rule(p); applies && name != "" && names[p] == "" && !taken[pushdown.FoldName(name)] {
				names[p], taken[pushdown.FoldName(name)] = name, true
			}
		}
	}
	for i, entry := range l.tables {
		l.tables[i].name.Schema = cmp.Or(names[entry.place], pushdown.QuoteName(entry.catalog)+"."+pushdown.QuoteName(entry.schema))
	}
	l.index()
}

// guessHome takes the first schema with a usual name, or else the first.
func guessHome(places []place) place {
	at := slices.IndexFunc(places, func(p place) bool {
		return slices.Contains(usualSchemas, p.schema) && p.catalog != "system" && p.catalog != "temp"
	})
	return places[max(at, 0)]
}

func (l *listing) index() {
	l.named = map[string]map[string][]listed{}
	for _, entry := range l.tables {
		schema, table := pushdown.FoldName(entry.name.Schema), pushdown.FoldName(entry.name.Table)
		if l.named[schema] == nil {
			l.named[schema] = map[string][]listed{}
		}
		l.named[schema][table] = append(l.named[schema][table], entry)
	}
}

// find also knows the default schema by the upstream's names for it.
func (l *listing) find(name pushdown.TableName) (listed, bool) {
	schema := l.named[pushdown.FoldName(name.Schema)]
	if schema == nil && (pushdown.SameName(name.Schema, l.home.schema) || pushdown.SameName(name.Schema, l.home.catalog)) {
		schema = l.named[defaultSchema]
	}
	matches := schema[pushdown.FoldName(name.Table)]
	if matches == nil {
		return listed{}, false
	}
	return matches[max(0, slices.IndexFunc(matches, func(e listed) bool { return e.name.Table == name.Table }))], true
}
