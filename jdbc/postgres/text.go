package postgres

import (
	"math"
	"strings"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

type signature struct {
	function  string
	arguments int
}

// textFunctions take text alone. Case is left out, as locales fold it in their
// own ways, and so is trim without characters, which in DuckDB takes every
// kind of space.
var textFunctions = map[signature]string{
	{"length", 1}:   "length(@1::text)",
	{"len", 1}:      "length(@1::text)",
	{"strlen", 1}:   "octet_length(@1::text)",
	{"||", 2}:       "(@1::text || @2::text)",
	{"~~", 2}:       "(@1 LIKE @2 ESCAPE '')",
	{"!~~", 2}:      "(@1 NOT LIKE @2 ESCAPE '')",
	{"prefix", 2}:   "starts_with(@1, @2)",
	{"suffix", 2}:   "(right(@1, length(@2)) = @2)",
	{"contains", 2}: "(strpos(@1, @2) > 0)",
	{"strpos", 2}:   "strpos(@1, @2)",
	{"instr", 2}:    "strpos(@1, @2)",
	{"position", 2}: "strpos(@1, @2)",
	{"replace", 3}:  "replace(@1, @2, @3)",
	{"trim", 2}:     "btrim(@1, @2)",
	{"ltrim", 2}:    "ltrim(@1, @2)",
	{"rtrim", 2}:    "rtrim(@1, @2)",
}

// slicingFunctions take text, then positive constants.
var slicingFunctions = map[signature]string{
	{"left", 2}: "left(@1, @2)", {"right", 2}: "right(@1, @2)",
	{"substr", 2}: "substr(@1, @2)", {"substr", 3}: "substr(@1, @2, @3)",
	{"substring", 2}: "substr(@1, @2)", {"substring", 3}: "substr(@1, @2, @3)",
}

// likePatterns spell searches for a constant in the form that indexes and
// statistics know.
var likePatterns = map[string]string{"prefix": "@1%", "suffix": "%@1", "contains": "%@1%"}

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

func textCall(e pushdown.Expr, args []sqlgen.Term) spelling {
	call := signature{e.Func, len(args)}
	if e.Op == pushdown.Prefix {
		call.function = "prefix"
	} else if e.Func == "ends_with" {
		call.function = "suffix"
	}
	template, slices := slicingFunctions[call]
	if !slices {
		template = textFunctions[call]
	}
	for _, arg := range args[1:] {
		value, isConstant := arg.Value()
		isPosition := isConstant && arg.Type.Kind.IsInteger() && value.Int() > 0 && value.Int() < math.MaxInt32/2
		if slices && !isPosition || !slices && arg.Type.Kind != pushdown.Varchar {
			return spelling{}
		}
		if pattern := likePatterns[call.function]; pattern != "" && isConstant && !strings.Contains(string(value.Data), "@") {
			template = "(@1 LIKE " + quoteText(expand(pattern, likeEscaper.Replace(string(value.Data)))) + ")"
		}
	}
	// An explicit collation settles that of every argument.
	return safe(strings.ReplaceAll(template, "@1", bytewise("@1")))
}
