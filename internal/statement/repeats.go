package statement

import "strings"

// ListItem is an item of a long list after IN.
type ListItem struct {
	// Like is the index of the first item that differs from it only in its constant. That
	// may be its own, as it is for any item but a constant or a CAST of one.
	Like int
	// Value is the constant, with its sign. From and To place it in the statement.
	Value    string
	From, To int
}

// WithoutRepeats returns sql with spaces in place of the items of long lists that are like
// earlier ones, and all items of those lists.
func WithoutRepeats(sql string, long int) (_ string, lists [][]ListItem) {
	if len(sql) < 2*long || hasWideSpace(sql) {
		return sql, nil
	}
	var thinned []byte
	z := tokenizer{sql: sql}
	for previous, t := (token{}), z.next(); t.kind != end && t.kind != unterminated; previous, t = t, z.next() {
		if !t.is("(") || !previous.is("IN") {
			continue
		}
		items, commas := listAt(z)
		if len(items) < long {
			continue
		}
		if thinned == nil {
			thinned = []byte(sql)
		}
		for i, item := range items {
			for at := commas[i]; item.Like != i && at < commas[i+1]; at++ {
				thinned[at] = ' '
			}
		}
		lists, z.at = append(lists, items), commas[len(items)]
	}
	if lists == nil {
		return sql, nil
	}
	return string(thinned), lists
}

// form is all of an item but its constant.
type form struct {
	before, after                  string
	isText, isNegative, isFraction bool
}

// listAt reads a list of constants, casts of them and NULLs, from after its parenthesis. Each
// item lies between two of the commas, of which the first and last are the parentheses.
func listAt(z tokenizer) (items []ListItem, commas []int) {
	firsts, commas := map[form]int{}, []int{z.at - 1}
	for {
		t := z.next()
		start, isCast := t.start, t.is("CAST")
		if isCast {
			if !z.next().is("(") {
				return nil, nil
			}
			t = z.next()
		}
		item, shape := ListItem{Like: len(items), From: t.start}, form{before: z.sql[start:t.start], isNegative: t.is("-")}
		if shape.isNegative {
			item.Value, t = "-", z.next()
		}
		item.Value, item.To = item.Value+t.value, z.at
		if !isPlain(z.sql, t) && !t.is("NULL") || isCast && !z.skipType() {
			return nil, nil
		}
		shape.after, shape.isText, shape.isFraction = z.sql[item.To:z.at], t.kind == text, t.kind == number && strings.Contains(t.value, ".")
		if shape.isText && !shape.isNegative || t.kind == number && isOrdinary(t.value, shape.isNegative) {
			if first, ok := firsts[shape]; ok {
				item.Like = first
			} else {
				firsts[shape] = item.Like
			}
		}
		next := z.next()
		if items, commas = append(items, item), append(commas, next.start); next.is(")") {
			return items, commas
		} else if !next.is(",") {
			return nil, nil
		}
	}
}

// skipType passes the rest of a CAST, if its type is words, numbers and parentheses.
func (z *tokenizer) skipType() bool {
	if !z.next().is("AS") {
		return false
	}
	for depth := 1; depth > 0; {
		switch t := z.next(); {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is("IN"), t.kind != word && t.kind != number && t.kind != quotedName && !t.is(","):
			return false
		}
	}
	return true
}

// isOrdinary reports whether the parser is sure to keep a number as it is written.
func isOrdinary(number string, isNegative bool) bool {
	const mostDigits = 18
	whole, fraction, hasPoint := strings.Cut(number, ".")
	return len(number) <= mostDigits && (whole == "0" || whole != "" && whole[0] != '0') && hasPoint == (fraction != "") &&
		(!isNegative || strings.Trim(number, "0.") != "")
}
