package pushdown

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Schema describes an aggregated scan: the keys, named key0 and so on, then
// the measures, named measure0 and so on.
func (a Aggregate) Schema() *arrow.Schema {
	var fields []arrow.Field
	for i, key := range a.Keys {
		fields = append(fields, key.Type.Field(fmt.Sprint("key", i)))
	}
	for i, measure := range a.Measures {
		fields = append(fields, measure.Type.Field(fmt.Sprint("measure", i)))
	}
	return arrow.NewSchema(fields, nil)
}

func (a Aggregate) String() string {
	var parts []string
	for _, measure := range a.Measures {
		parts = append(parts, measure.String())
	}
	text := strings.Join(parts, ", ")
	if len(a.Keys) > 0 {
		p := printer{column: Path.String}
		text += " GROUP BY " + p.join(a.Keys, ", ", p.expr)
	}
	return strings.TrimSpace(text)
}

func (m Measure) String() string {
	switch {
	case m.Arg == nil:
		return "count(*)"
	case m.Distinct:
		return fmt.Sprintf("%s(DISTINCT %s)", m.Func, m.Arg)
	}
	return fmt.Sprintf("%s(%s)", m.Func, m.Arg)
}
