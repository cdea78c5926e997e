package statement

import (
	"strconv"
	"strings"
	"unicode"
)

// Constant is a plain number or a text in plain quotes.
type Constant struct {
	Value  string
	IsText bool
	// End is the offset of the byte after it.
	End int
	// Items are those of a long list that the constant stands in for.
	Items []Item
}

// Item is a member of a list: a constant, with its sign if it is a number, or a placeholder.
type Item struct {
	Value               string
	IsText, IsParameter bool
	// Position counts the statement's placeholders, from zero.
	Position int32
}

// Outline is a statement apart from its plain constants.
type Outline struct {
	// SQL has a 0 in place of all but the last item of each long list. If those were
	// placeholders, the ones that are left have their numbers.
	SQL string
	// Shape is SQL with a mark in place of each constant.
	Shape     string
	Constants []Constant
	// Lists counts the long lists, and Parameters the placeholders among their Items.
	Lists, Parameters int
	// Ors counts the word.
	Ors int
}

// OutlineOf takes a list after IN for long if it has at least so many items. The outline
// is empty if the statement has spaces beyond ASCII.
func OutlineOf(sql string, long int) (o Outline) {
	if hasWideSpace(sql) {
		return o
	}
	lists := o.shorten(sql, long)
	var marked strings.Builder
	z, copied := tokenizer{sql: o.SQL}, 0
	for t := z.next(); t.kind != end && t.kind != unterminated; t = z.next() {
		if t.is("OR") {
			o.Ors++
		} else if isPlain(o.SQL, t) {
			constant, mark := Constant{t.value, t.kind == text, z.at, lists[t.start]}, "\x00n"
			if constant.IsText {
				mark = "\x00t"
			} else if constant.Items != nil {
				mark = "\x00l"
			}
			marked.WriteString(o.SQL[copied:t.start] + mark)
			o.Constants, copied = append(o.Constants, constant), z.at
		}
	}
	o.Shape = marked.String() + o.SQL[copied:]
	return o
}

// hasWideSpace finds those that DuckDB replaces before it counts offsets.
func hasWideSpace(sql string) bool {
	return strings.ContainsFunc(sql, func(r rune) bool { return r > unicode.MaxASCII && isSpace(r) })
}

func isPlain(sql string, t token) bool {
	if t.kind == number {
		return strings.Count(t.value, ".") < 2 && !strings.ContainsFunc(t.value, func(r rune) bool { return !isDigit(r) && r != '.' })
	}
	return t.kind == text && sql[t.start] == '\''
}

// edit replaces a stretch of a statement: the items of a list, or else one placeholder.
type edit struct {
	start, end int
	items      []Item
	position   int32
}

// shorten sets SQL, and returns the items that it left out, by the offset of their stand-in.
func (o *Outline) shorten(sql string, long int) map[int][]Item {
	if o.SQL = sql; len(sql) < 2*long {
		return nil
	}
	var edits []edit
	z, placeholders, isNumbered := tokenizer{sql: sql}, int32(0), false
	for previous, t := (token{}), z.next(); t.kind != end && t.kind != unterminated; previous, t = t, z.next() {
		switch {
		case t.is("$"), t.kind == number && previous.is("?"):
			isNumbered = true
		case t.is("?"):
			edits, placeholders = append(edits, edit{start: t.start, end: z.at, position: placeholders}), placeholders+1
		case t.is("(") && previous.is("IN"):
			if items, comma, after := itemsAt(z, placeholders); len(items)+1 >= long {
				edits, z.at = append(edits, edit{start: z.at, end: comma, items: items}), comma
				o.Lists, o.Parameters, placeholders = o.Lists+1, o.Parameters+int(after-placeholders), after
			}
		}
	}
	if o.Lists == 0 || isNumbered && o.Parameters > 0 {
		o.Lists, o.Parameters = 0, 0
		return nil
	}
	var short strings.Builder
	lists, copied := map[int][]Item{}, 0
	for _, each := range edits {
		if each.items != nil {
			short.WriteString(sql[copied:each.start])
			lists[short.Len()], copied = each.items, each.end
			short.WriteString("0")
		} else if o.Parameters > 0 {
			short.WriteString(sql[copied:each.start] + " $" + strconv.Itoa(int(each.position)+1) + " ")
			copied = each.end
		}
	}
	o.SQL = short.String() + sql[copied:]
	return lists
}

// itemsAt reads a list from after its parenthesis. It returns all items but the last, the offset of
// the comma before that, and the count of placeholders there. Any other kind of item gives none.
func itemsAt(z tokenizer, placeholders int32) (items []Item, comma int, after int32) {
	for {
		t := z.next()
		item := Item{Value: t.value, IsText: t.kind == text, IsParameter: t.is("?"), Position: placeholders}
		if t.is("-") {
			if t = z.next(); t.kind != number {
				return nil, 0, 0
			}
			item.Value += t.value
		}
		switch next := z.next(); {
		case !item.IsParameter && !isPlain(z.sql, t), !next.is(",") && !next.is(")"):
			return nil, 0, 0
		case next.is(")"):
			return items, comma, placeholders
		default:
			if items, comma = append(items, item), next.start; item.IsParameter {
				placeholders++
			}
		}
	}
}
