package write

import (
	"context"
	"path"
	"slices"
	"strings"

	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// PrepareSink makes sure that a stream's rows can be appended to a table, which
// it creates if need be, and returns the table's full name.
func PrepareSink(ctx context.Context, s *query.Service, request bind.Request, stream bind.StreamQuery, table []string) (_ []string, err error) {
	defer pushdown.Recover(&err)
	request.Views, request.SQL = nil, "FROM (\n"+stream.SQL+"\n) LIMIT 0"
	write := Statement{Table: table, Mode: pushdown.Create, IfExists: Skip, ByName: true}
	l, err := newLoader(ctx, s, forWriting(request), write)
	if err != nil {
		return nil, err
	}
	name := []string{l.target.Catalog, l.target.Name.Schema, l.target.Name.Table}
	if _, ok := l.target.Source.(pushdown.BatchRecorder); !ok {
		return nil, l.invalid("its source cannot store a batch's id with its rows, which a stream needs to write each row once")
	}
	if mayHold(stream.Source, name) {
		return nil, l.invalid("a stream cannot write into the table that it reads")
	}
	if l.existing == nil {
		_, err = Run(ctx, s, request, write)
		return name, err
	}
	description, err := s.Describe(ctx, request)
	if err == nil {
		_, err = l.destinations(description.Schema.Fields())
	}
	return name, err
}

// mayHold reports whether the rows of the table with this full name may be among
// the referenced table's.
func mayHold(r plan.TableRef, name []string) bool {
	if r.Definition == nil || r.Name[0] != name[0] {
		return slices.EqualFunc(name, r.Name, pushdown.SameName)
	}
	return slices.ContainsFunc(r.Definition.Paths, func(location string) bool {
		folders := strings.Split(path.Clean(location), "/")
		anyTop, _ := path.Match(folders[0], name[2])
		return anyTop || folders[0] == "." || slices.ContainsFunc(folders, func(folder string) bool { return pushdown.SameName(folder, name[2]) })
	})
}
