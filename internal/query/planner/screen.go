package planner

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/planner/internal/lists"
	"flightgate/pushdown"
)

// screenNodes bounds a screen, which is prepared beside its query.
const screenNodes = 500

// chooseScreen lets a source test the filters that it declined before it reads its other columns.
func (s *Scan) chooseScreen() *engine.Screen {
	filter := pushdown.Predicate(pushdown.And, s.residual()...)
	paths := filter.Columns()
	if screener, ok := s.Source.(pushdown.Screener); !ok || !screener.Screens() ||
		s.Taken.Columns != pushdown.Exact || len(paths) == 0 || len(paths) == len(s.Work.Columns) || countNodes(filter) > screenNodes {
		return nil
	}
	screen := &engine.Screen{}
	var fields []arrow.Field
	for _, path := range paths {
		column, _ := s.column(path)
		screen.Columns, fields = append(screen.Columns, column), append(fields, s.Source.Schema().Field(column))
	}
	where := lists.SQL(filter, func(path pushdown.Path) string {
		column, _ := s.column(path)
		return engine.ScannedColumn(slices.Index(screen.Columns, column), nil)
	})
	from := engine.Typed(engine.Scan(0), arrow.NewSchema(fields, nil))
	screen.SQL = fmt.Sprintf("SELECT %s FROM %s AS scanned WHERE %s", engine.ScannedColumn(len(paths), nil), from, where)
	return screen
}
