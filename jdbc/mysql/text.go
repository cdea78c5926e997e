package mysql

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// searches test the bytes of text against those of other text.
var searches = map[string]string{
	"starts_with": "(LEFT(%[1]s, LENGTH(%[2]s)) = %[2]s)",
	"prefix":      "(LEFT(%[1]s, LENGTH(%[2]s)) = %[2]s)",
	"ends_with":   "(RIGHT(%[1]s, LENGTH(%[2]s)) = %[2]s)",
	"suffix":      "(RIGHT(%[1]s, LENGTH(%[2]s)) = %[2]s)",
	"contains":    "(INSTR(%s, %s) > 0)",
}

var lengths = map[string]string{
	"length": "CHAR_LENGTH", "len": "CHAR_LENGTH", "char_length": "CHAR_LENGTH", "character_length": "CHAR_LENGTH",
	"strlen": "LENGTH",
}

// cuts take counts of characters. Below 1, the databases disagree.
var cuts = map[string]string{"left": "LEFT", "right": "RIGHT", "substr": "SUBSTRING", "substring": "SUBSTRING"}

func textCall(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	name, text := cmp.Or(e.Func, string(e.Op)), args[0]
	switch {
	case lengths[name] != "" && len(args) == 1:
		return sqlgen.Plain(lengths[name]+"("+text.SQL+")", e.Type), true
	case cuts[name] != "":
		return cut(cuts[name], args)
	case len(args) != 2 || args[1].Type.Kind != pushdown.Varchar:
	case searches[name] != "":
		return sqlgen.Plain(fmt.Sprintf(searches[name], asBinary(text.SQL), asBinary(args[1].SQL)), e.Type), true
	case name == "~~" && args[1].Constant != nil:
		return sqlgen.Plain(like(text.SQL+" COLLATE utf8mb4_bin", "", *args[1].Constant), e.Type), true
	case name == "!~~" && args[1].Constant != nil:
		return sqlgen.Plain(like(text.SQL+" COLLATE utf8mb4_bin", "NOT ", *args[1].Constant), e.Type), true
	case name == "||" && !text.Unsortable && !args[1].Unsortable: // past max_allowed_packet it would be NULL
		term := syntax{}.Computed("CONCAT("+text.SQL+", "+args[1].SQL+")", e.Type)
		term.Unsortable = true
		return term, true
	}
	return sqlgen.Term{}, false
}

// Fold replaces each letter, since LOWER follows the collation and REPLACE does not.
func (s syntax) Fold(text sqlgen.Term, folding sqlgen.Folding) (sqlgen.Term, bool) {
	sql := text.SQL
	for i, from := range folding.From {
		sql = "REPLACE(" + sql + ", " + quoteText(string(from)) + ", " + quoteText(string(folding.To[i])) + ")"
	}
	return s.Computed(sql, text.Type), true
}

// like names an escape and disarms it, since DuckDB has none and MySQL's is the backslash.
func like(sql, not string, pattern pushdown.Value) string {
	return "(" + sql + " " + not + "LIKE " + quoteText(strings.ReplaceAll(string(pattern.Data), "!", "!!")) + " ESCAPE '!')"
}

func cut(function string, args []sqlgen.Term) (sqlgen.Term, bool) {
	sql := function + "(" + args[0].SQL
	for _, arg := range args[1:] {
		if arg.Constant == nil || !arg.Type.Kind.IsInteger() || arg.Constant.Int() < 1 || arg.Constant.Int() > math.MaxInt32 {
			return sqlgen.Term{}, false
		}
		sql += ", " + arg.SQL
	}
	term := syntax{}.Computed(sql+")", args[0].Type)
	term.Unsortable = args[0].Unsortable
	return term, true
}

// Narrow repeats = and IN on text under the column's own collation, which its index serves.
func (syntax) Narrow(e pushdown.Expr, args []sqlgen.Term) (string, bool) {
	if e.Op != pushdown.Equal && e.Op != pushdown.In {
		return "", false
	}
	if folded, ok := args[0].Column.(sqlgen.Folded); ok { // for an index on LOWER(x)
		column := folded.Text.Column.(declaration)
		list := sqlgen.List(folded.Sought(e, sqlgen.ASCIIOnly, sqlgen.Dotted, sqlgen.Turkish), quoteText)
		return strings.ToUpper(folded.Function()) + "(" + quoteName(column.name) + ") IN " + list, list != "" && column.charset == "utf8mb4" && column.base != "json"
	}
	column, isBare := args[0].Column.(declaration)
	if !isBare || args[0].Type.Kind != pushdown.Varchar && args[0].Type.Kind != pushdown.Opaque {
		return "", false
	}
	sought := make([]string, len(args)-1)
	for i, arg := range args[1:] {
		value, ok := arg.Value()
		if !ok || !column.canSeek(string(value.Data)) {
			return "", false
		}
		sought[i] = quoteText(string(value.Data))
	}
	return "(" + quoteName(column.name) + " IN (" + strings.Join(sought, ", ") + "))", true
}

// canSeek reports whether the column's character set is sure to spell text in one way. The server refuses
// to compare with a character that the set lacks, and reads a byte that Unicode lacks as "?".
func (d declaration) canSeek(text string) bool {
	if d.base == "set" || d.base == "enum" && strings.IndexFunc(text, unicode.IsLetter) != 0 { // a number picks a member
		return false
	}
	var unsure func(rune) bool
	switch d.charset {
	case "":
		return false
	case "utf8mb4":
		return true
	case "utf8", "utf8mb3":
		unsure = func(r rune) bool { return r > 0xFFFF }
	case "latin1":
		unsure = func(r rune) bool { return r > 0xFF || r >= 0x80 && r < 0xA0 }
	default:
		unsure = func(r rune) bool {
			return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" _-.:/+", r)
		}
	}
	return !strings.ContainsFunc(text, unsure)
}
