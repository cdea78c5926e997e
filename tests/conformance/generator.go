package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator draws queries whose answers do not depend on the order of rows, and
// whose expressions cannot fail on some rows alone: DuckDB does not promise on
// which rows it evaluates them.
//
// Constants have a source of chance to themselves, so one shape can be drawn
// again with other constants, which is how the gateway's plan caches are hit.
type generator struct {
	round
	shape, constants *rand.Rand
	patterns         *rand.Rand
	aliases          int
	commonTables     []string
}

// cases returns the queries of one shape.
func (r round) cases(shape int) []Case {
	var cases []Case
	for repeats := 1; len(cases) < repeats; {
		g := &generator{
			round:     r,
			shape:     rand.New(rand.NewPCG(uint64(r.seed), uint64(seedOf(shape)))),
			patterns:  rand.New(rand.NewPCG(uint64(r.seed), uint64(seedOf(shape, len(cases), "patterns")))),
			constants: rand.New(rand.NewPCG(uint64(r.seed), uint64(seedOf(shape, len(cases))))),
		}
		zone := "UTC"
		if g.oneIn(12) {
			zone = pick(g, "Asia/Tokyo", "America/Los_Angeles")
		}
		var query string
		if g.oneIn(5) {
			query, repeats = g.plainQuery(), 6
		} else {
			query, repeats = g.query(), pick(g, 1, 1, 1, 2)
		}
		cases = append(cases, Case{SQL: query, Settings: Settings{"hugeint": "decimal", "timezone": zone}})
	}
	return cases
}

func pick[T any](g *generator, options ...T) T { return options[g.shape.IntN(len(options))] }

// constant picks without changing the query's shape.
func (g *generator) constant(options ...string) string {
	return options[g.constants.IntN(len(options))]
}

func (g *generator) oneIn(n int) bool { return g.shape.IntN(n) == 0 }

func (g *generator) several(separator string, item func() string) string {
	items := make([]string, pick(g, 1, 1, 2, 2, 3))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("t", g.aliases)
}

// scope is the columns that an expression may use. The first is an id.
type scope []column

func (s scope) id() string { return s[0].name }

func (s scope) where(keep func(column) bool) scope {
	return slices.DeleteFunc(slices.Clone(s), func(c column) bool { return !keep(c) })
}

// tableScope is a random table's columns, each after the prefix.
func (g *generator) tableScope(prefix string) scope {
	ids := column{sqlType: "INTEGER", near: nearIntegers, adds: sumAndAverage}
	for _, id := range []int{0, 1, 7, 23, 31, 32, 100, 255, 256, g.rows / 2, min(2048, g.rows-2), g.rows - 1} {
		ids.values = append(ids.values, fmt.Sprintf("'%d'", id))
	}
	s := slices.Concat(scope{ids.as("id"), ids.as("ref")}, g.columns)
	for i := range s {
		s[i].name = prefix + s[i].name
	}
	return s
}

// as returns an expression that has the same kind of values.
func (c column) as(expression string) column {
	c.name = expression
	return c
}

// like returns an expression that resembles a column of the random tables.
func (g *generator) like(name, expression string) column {
	return g.columns[slices.IndexFunc(g.columns, func(c column) bool { return c.name == name })].as(expression)
}

// column picks a column or a member of one. It favours the last two, by which a
// table may be partitioned.
func (g *generator) column(s scope) column {
	if len(s) > 2 && g.oneIn(8) {
		s = s[len(s)-2:]
	}
	c := pick(g, s...)
	if c.family != nested || g.oneIn(4) {
		return c
	}
	at := slices.IndexFunc(g.columns, func(stored column) bool { return stored.sqlType == c.sqlType })
	member := pick(g, members[g.columns[at].name]...)
	return g.like(member[1], c.name+member[0])
}

// partner picks a column that can be compared with c, mostly of the same type.
func (g *generator) partner(s scope, c column) (column, bool) {
	alike := s.where(func(other column) bool { return other.sqlType == c.sqlType })
	if c.family != nested && (len(alike) == 0 || g.oneIn(3)) {
		alike = s.where(func(other column) bool {
			return other.family == c.family || other.family.isNumber() && c.family.isNumber()
		})
	}
	if len(alike) == 0 {
		return c, false
	}
	return pick(g, alike...), true
}

// pair picks a column of each scope, such that the two can be compared.
func (g *generator) pair(left, right scope) (column, column) {
	for range 5 {
		c := g.value(left)
		if other, ok := g.partner(right, c); ok {
			return c, other
		}
	}
	return left[0], right[0]
}
