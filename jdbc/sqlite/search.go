package sqlite

import (
	"unicode"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

var _ sqlgen.Folder = syntax{}

// Fold leaves ASCII to lower or upper, which here change nothing else.
func (s syntax) Fold(text sqlgen.Term, folding sqlgen.Folding) (sqlgen.Term, bool) {
	sql := folding.Function() + "(" + text.SQL + ")"
	for i, from := range folding.From {
		if from > unicode.MaxASCII {
			sql = "replace(" + sql + ", " + quoteText(string(from)) + ", " + quoteText(string(folding.To[i])) + ")"
		}
	}
	return s.Computed(sql, text.Type), true
}

// longestPattern is far below the length from which SQLite refuses one.
const longestPattern = 1000

// narrowText returns a superset for a LIKE, or one that an index on lower(x) serves, or "".
func narrowText(e pushdown.Expr, args []sqlgen.Term) string {
	if len(args) < 2 || args[0].SQL == "" || args[0].Type.Kind != pushdown.Varchar {
		return ""
	}
	if pattern, ok := args[1].Value(); ok && e.Func == "~~" && len(pattern.Data) < longestPattern { // which ignores case, and stops at a NUL
		return args[0].SQL + " LIKE " + args[1].SQL + " OR instr(" + args[0].SQL + ", char(0)) > 0"
	}
	if folded, ok := args[0].Column.(sqlgen.Folded); ok {
		if list := sqlgen.List(folded.Sought(e, sqlgen.ASCIIOnly), quoteText); list != "" {
			return folded.Function() + "(" + folded.Text.SQL + ") IN " + list
		}
	}
	return ""
}
