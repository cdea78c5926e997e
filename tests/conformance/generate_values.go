package conformance

import (
	"strings"
)

// computations pairs expressions over @ with the column that each result
// resembles, or with "" if that is @ itself. None tells -0.0 from 0.0, since
// either may stand for their group.
var computations = map[family][][2]string{
	integer: {
		{"(@ % 7)", "i16"}, {"(@ // 3)", "i64"}, {"(@ / 2)", "f64"}, {"(@::HUGEINT + 1)", "i64"}, {"(1 - @::HUGEINT)", "i64"},
		{"TRY(@ + 1)", "i64"}, {"TRY_CAST(@ AS SMALLINT)", "i16"}, {"TRY_CAST(@ AS BIGINT)", "i64"}, {"TRY_CAST(@ AS UINTEGER)", "i64"},
		{"@::DOUBLE", "f64"}, {"@::FLOAT", "f32"}, {"@::DECIMAL(25,2)", "d30"}, {"@::VARCHAR", "txt"}, {"@::BOOLEAN", "flag"},
	},
	decimal: {
		{"(-@)", ""}, {"abs(@)", ""}, {"round(@, 1)", "d30"}, {"(@ + 1)", "d30"}, {"@::DOUBLE", "f64"}, {"@::VARCHAR", "txt"},
		{"TRY_CAST(@ AS INTEGER)", "i32"}, {"TRY_CAST(@ AS DECIMAL(9,1))", "d9"}, {"@::DECIMAL(36,5)", "d30"},
	},
	float: {
		{"(-@)", ""}, {"abs(@)", ""}, {"floor(@)", ""}, {"(@ / 2)", "f64"}, {"isnan(@)", "flag"}, {"@::DOUBLE", "f64"},
		{"TRY_CAST(@ AS FLOAT)", "f32"}, {"TRY_CAST(@ AS INTEGER)", "i32"}, {"TRY_CAST(@ AS DECIMAL(9,2))", "d9"},
	},
	text: {
		{"upper(@)", "txt"}, {"lower(@)", "txt"}, {"trim(@)", "txt"}, {"left(@, 1)", "txt"}, {"@[2:]", "txt"}, {"(@ || 'b')", "txt"},
		{"concat('a', @)", "txt"}, {"replace(@, 'a', '')", "txt"}, {"length(@)", "i16"}, {"TRY_CAST(@ AS INTEGER)", "i32"},
	},
	moment: {
		{"@::DATE", "dt"}, {"@::TIMESTAMP", "ts"}, {"@::TIMESTAMPTZ", "tz"}, {"@::VARCHAR", "txt"}, {"year(@)", "i32"},
		{"month(@)", "i16"}, {"date_trunc('month', @)", "ts"}, {"(@ + INTERVAL 1 DAY)", "ts"},
	},
	truth:  {{"(NOT @)", ""}, {"@::INTEGER", "i16"}, {"@::VARCHAR", "txt"}, {"(@ IS TRUE)", ""}},
	blob:   {{"octet_length(@)", "i16"}, {"hex(@)", "txt"}, {"(@ || 'a'::BLOB)", ""}},
	nested: {{"@::VARCHAR", "txt"}, {"to_json(@)::VARCHAR", "txt"}, {"(@ IS NULL)", "flag"}},
}

// value is mostly a column, and otherwise computed from one.
func (g *generator) value(s scope) column {
	c := g.column(s)
	for depth := 0; depth < 2 && g.oneIn(4); depth++ {
		c = g.compute(s, c)
	}
	return c
}

func (g *generator) compute(s scope, c column) column {
	switch {
	case g.oneIn(10):
		return c.as("(CASE WHEN " + g.comparison(s) + " THEN " + c.name + pick(g, "", " ELSE "+g.own(c)) + " END)")
	case g.oneIn(6):
		return c.as(pick(g, "coalesce(", "nullif(", "greatest(") + c.name + ", " + g.own(c) + ")")
	case strings.HasSuffix(c.sqlType, "[]") && g.oneIn(2):
		return g.like("i16", "len("+c.name+")")
	}
	how := pick(g, computations[c.family]...)
	expression := strings.ReplaceAll(how[0], "@", c.name)
	if how[1] == "" {
		return c.as(expression)
	}
	if strings.Contains(how[0], "::") && how[0][0] == '@' {
		expression = "(" + expression + ")"
	}
	return g.like(how[1], expression)
}

// own is a constant that the column may hold, in the column's type.
func (g *generator) own(c column) string { return c.typed(g.constant(c.values...)) }

var (
	oddNumbers = strings.Fields("-0 0.0 007 1.0 1.50 1.500 2. .5 1e0 1E2 1_000 128 -129 32768 0.010 2.555 99999999999999999 -2147483649")
	oddMoments = []string{
		"'2024-2-29'", "'2024-02-29 12:00:00'", "'2024-02-29T12:00:00'", "'2024-02-29 14:00:00+02'", "' 1970-01-01'", "'epoch'",
		"'1969-12-31 23:59:59.9999995'", "'2024-02-28 24:00:00'", "'1970-01-01'", "'2024-02-29'",
	}
)

// bare is a constant as people write it: a number, a string or DATE '…'.
func (g *generator) bare(c column) string {
	odd, quoted := g.constants.IntN(5) == 0, g.oneIn(8)
	value := g.constant(c.values...)
	switch {
	case c.family == nested:
		return c.typed(value)
	case c.family == moment:
		if odd {
			value = g.constant(oddMoments...)
		}
		return pick(g, "", "", "", c.sqlType+" ", c.sqlType+" ", "DATE ", "TIMESTAMP ") + value
	case c.family == text && odd:
		return g.constant(c.near...)
	case c.family == truth && !quoted:
		return strings.Trim(value, "'")
	case !c.family.isNumber() || quoted || strings.ContainsAny(value, "nN"): // infinity and NaN
		return value
	case odd:
		return g.constant(oddNumbers...)
	}
	return strings.Trim(value, "'")
}

func (g *generator) operator() string {
	return pick(g, " = ", " = ", " <> ", " < ", " <= ", " > ", " >= ")
}

// plainComparison tests a column against bare constants.
func (g *generator) plainComparison(c column) string {
	switch pick(g, "compare", "compare", "compare", "compare", "mirrored", "between", "in") {
	case "mirrored":
		return g.bare(c) + g.operator() + c.name
	case "between":
		return between(c, "", g.bare(c), g.bare(c))
	case "in":
		return c.name + " IN (" + g.bare(c) + ", " + g.several(", ", func() string { return g.bare(c) }) + ")"
	}
	return c.name + g.operator() + g.bare(c)
}

func between(c column, not, lower, upper string) string {
	test := c.name + " " + not + "BETWEEN " + lower + " AND " + upper
	if c.family == nested { // DuckDB fails this as a bare filter, but only once a row reaches it
		return "((" + test + ") IS TRUE)"
	}
	return test
}

func (g *generator) predicate(s scope, depth int) string {
	if depth == 0 {
		return g.comparison(s)
	}
	terms := g.several(pick(g, " AND ", " OR "), func() string { return g.predicate(s, depth-1) })
	return pick(g, "", "", "", "NOT ") + "(" + terms + ")"
}

// textSearch tests @ against a pattern of wildcards, escapes and characters of one to four bytes.
func (g *generator) textSearch() string {
	draw := func(options ...string) string { return options[g.patterns.IntN(len(options))] }
	pattern := ""
	for range g.patterns.IntN(5) {
		pattern += draw("%", "%", "%", "%", "_", "_", "a", "a", "b", "A", " ", "é", "地", "😀", "long", `\%`, `\_`, `\\`, "!%", "!a")
	}
	return strings.ReplaceAll(draw("@ LIKE ?", "@ LIKE ?", "@ NOT LIKE ?", `@ LIKE ? ESCAPE '\'`, "@ NOT LIKE ? ESCAPE '!'",
		"contains(@, ?)", "ends_with(@, ?)", "@ COLLATE NOCASE LIKE ?"), "?", Literal(pattern))
}

func (g *generator) comparison(s scope) string {
	c := g.value(s)
	own := func() string { return g.own(c) }
	not := pick(g, "", "", "NOT ")
	switch {
	case c.family == text && g.oneIn(3):
		test := pick(g, "@ LIKE 'a%'", `@ LIKE 'a\%'`, "@ LIKE 'a_b'", "@ LIKE 'longlong%'", "@ ILIKE 'a%'", "@ LIKE '%b'",
			"@ LIKE 'x%'", "starts_with(@, 'a_')", "starts_with(@, '天')", "contains(@, ' ')", "regexp_matches(@, '^a.')")
		if g.patterns.IntN(2) == 0 {
			test = g.textSearch()
		}
		return not + strings.ReplaceAll(test, "@", c.name)
	case c.family == truth && g.oneIn(2):
		return not + c.name
	case c.sqlType == "INTEGER[]" && g.oneIn(2):
		return not + "list_contains(" + c.name + ", " + g.constant("0", "1", "3") + ")"
	}
	switch kind := pick(g, "compare", "compare", "plain", "plain", "near", "near", "in", "between", "null", "columns"); {
	case kind == "plain":
		return g.plainComparison(c)
	case kind == "near" && c.near != nil:
		return g.constant(c.near...) + g.operator() + c.name
	case kind == "in":
		return c.name + " " + not + "IN (" + g.several(", ", own) + pick(g, "", "", "", ", NULL") + ")"
	case kind == "between":
		return between(c, not, own(), own())
	case kind == "null":
		return c.name + " IS " + not + "NULL"
	case kind == "columns":
		other, _ := g.partner(s, c)
		return c.name + g.operator() + other.name
	}
	return c.name + pick(g, g.operator(), g.operator(), g.operator(), " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ") + own()
}

// exactMeasure is an aggregate whose every digit is fixed.
func (g *generator) exactMeasure(s scope) column {
	c, filter := g.value(s), ""
	if g.oneIn(10) {
		filter = " FILTER (" + g.comparison(s) + ")"
	}
	switch kind := pick(g, "count", "count", "extreme", "extreme", "sum", "sum"); {
	case kind == "sum" && c.adds != noSum:
		return g.like([...]string{integer: "i64", decimal: "d30", float: "f64"}[c.family], "sum("+c.name+")"+filter)
	case kind == "count":
		return g.like("i16", "count("+pick(g, "*", "*", c.name, c.name, "DISTINCT "+c.name)+")"+filter)
	}
	return c.as(pick(g, "min(", "max(") + c.name + ")" + filter)
}

func (g *generator) measure(s scope) string {
	if c := g.column(s); c.adds == sumAndAverage && g.oneIn(3) {
		return "avg(" + c.name + ")"
	}
	return g.exactMeasure(s).name
}
