package sqlgen

import (
	"slices"
	"strings"
	"unicode"

	"flightgate/pushdown"
)

// Folding is lower or upper, as far as some constants can tell. DuckDB maps each character
// by itself, so only those that are in a constant, or that become one of those, matter.
type Folding struct {
	IsUpper bool
	// Each of From becomes the one of To at its place.
	From, To []rune
}

// Folder is a Dialect that can replace characters.
type Folder interface {
	// Fold may also give other letters the folding's case.
	Fold(text Term, folding Folding) (Term, bool)
}

// Function is the standard name.
func (f Folding) Function() string {
	if f.IsUpper {
		return "upper"
	}
	return "lower"
}

func (f Folding) apply(r rune) rune {
	if f.IsUpper {
		return unicode.ToUpper(r)
	}
	return unicode.ToLower(r)
}

// sources returns the other characters that become r.
func (f Folding) sources(r rune) (found []rune) {
	candidates := []rune{'İ', 'ı'} // which fold to nothing else
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		candidates = append(candidates, other)
	}
	return slices.DeleteFunc(candidates, func(other rune) bool { return other == r || f.apply(other) != r })
}

// isSettled reports whether every version of Unicode, and DuckDB, folds a character as Go does.
func isSettled(r rune) bool {
	isCased := unicode.In(r, unicode.Ll, unicode.Lu, unicode.Lt, unicode.Nl, unicode.Other_Lowercase, unicode.Other_Uppercase)
	return r != 'ß' && r != 'ẞ' && (r < 0x180 || r >= 0x386 && r < 0x3CF || r >= 0x400 && r < 0x460 || !isCased && unicode.IsGraphic(r))
}

var foldings = map[string]Folding{"lower": {}, "lcase": {}, "upper": {IsUpper: true}, "ucase": {IsUpper: true}}

var textTests = []string{"~~", "!~~", "contains", "prefix", "suffix", "starts_with", "ends_with"}

// folded returns the operand for a test of lower(x) or upper(x) against constants, or the zero Term.
func (t translator) folded(e pushdown.Expr) Term {
	folder, canFold := t.dialect.(Folder)
	folding, isFolding := foldings[e.Args[0].Func]
	if !canFold || !isFolding || !isEquality(e.Op) && e.Op != pushdown.Prefix && !slices.Contains(textTests, e.Func) {
		return Term{}
	}
	const mostCharacters = 100
	for _, constant := range e.Args[1:] {
		for _, r := range string(constant.Value.Data) {
			if !isSettled(r) || len(folding.From) > mostCharacters {
				return Term{}
			}
			for _, from := range append(folding.sources(r), r) {
				if folding.apply(from) != from && !slices.Contains(folding.From, from) {
					folding.From, folding.To = append(folding.From, from), append(folding.To, folding.apply(from))
				}
			}
		}
	}
	text := t.term(e.Args[0].Args[0])
	if text.SQL == "" || text.Type != varchar || t.overGroups {
		return Term{}
	}
	term, ok := folder.Fold(text, folding)
	if term.MayFail = text.MayFail; !ok {
		return Term{}
	}
	if text.Column != nil {
		term.Column = Folded{text, folding}
	}
	return term
}

// Folded is the [Term.Column] of a folding of a bare column, for a [Narrower] to find its index.
type Folded struct {
	Text Term
	Folding
}

func isCaseless(e pushdown.Expr) bool { return e.Func == "~~*" || e.Func == "!~~*" }

// withoutILike is as DuckDB does it, with both sides in lower case.
func withoutILike(e pushdown.Expr) pushdown.Expr {
	if !isCaseless(e) || strings.ContainsFunc(string(e.Args[1].Value.Data), func(r rune) bool { return !isSettled(r) }) {
		return e
	}
	e.Func, e.Args = strings.TrimSuffix(e.Func, "*"), []pushdown.Expr{
		{Op: pushdown.Call, Func: "lower", Type: varchar, Args: e.Args[:1]},
		pushdown.LiteralExpr(pushdown.TextValue(strings.Map(unicode.ToLower, string(e.Args[1].Value.Data)))),
	}
	return e
}

// Locale says what else a server's own lower or upper may make of the characters that DuckDB's makes r of.
type Locale func(f Folding, r rune) []string

// ASCIIOnly is the Locale that leaves all other characters as they are.
func ASCIIOnly(f Folding, r rune) (others []string) {
	for _, source := range f.sources(r) {
		if source > unicode.MaxASCII {
			others = append(others, string(source))
		}
	}
	return others
}

// Dotted is Unicode's own Locale, in which İ keeps its dot.
func Dotted(f Folding, r rune) []string {
	if r == 'i' && !f.IsUpper {
		return []string{"i\u0307"}
	}
	return nil
}

// Turkish is the Locale in which I and i are different letters.
func Turkish(f Folding, r rune) []string {
	if f.IsUpper {
		return map[rune][]string{'I': {"İ"}}[r]
	}
	return map[rune][]string{'i': {"ı"}}[r]
}

// Sought lists what the server's own function gives, in any of some locales, for the rows that pass a
// test of = or IN. So "lower(x) IN (…)" is a superset that an index on lower(x) serves. It is nil if
// there are too many, or the result may depend on a character's neighbours.
func (f Folded) Sought(e pushdown.Expr, locales ...Locale) (all []string) {
	const most = 1000
	isUnsure := func(r rune) bool {
		return r > unicode.MaxASCII && f.IsUpper || unicode.IsMark(r) || strings.ContainsRune("ìíĩσς", r)
	}
	for _, constant := range e.Args[1:] {
		text := string(constant.Value.Data)
		if e.Op != pushdown.Equal && e.Op != pushdown.In || strings.ContainsFunc(text, isUnsure) {
			return nil
		}
		for _, locale := range locales {
			texts := []string{""}
			for _, r := range text {
				var longer []string
				for _, spelling := range append(locale(f.Folding, r), string(r)) {
					for _, start := range texts {
						longer = append(longer, start+spelling)
					}
				}
				if texts = longer; len(all)+len(texts) > most {
					return nil
				}
			}
			all = append(all, texts...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// List spells texts as the parenthesis of an IN, or returns "" for none.
func List(texts []string, quote func(string) string) string {
	if len(texts) == 0 {
		return ""
	}
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}
