package explain

import (
	"slices"
	"strings"

	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/pushdown"
)

const remoteSQL = "remote SQL"

func isRemoteSQL(detail pushdown.Detail) bool { return detail.Name == remoteSQL }

// withKeys adds to a scan's remote SQL the conditions on its join keys, whose values only a
// run would give. It has the source print two lists of made-up keys, and blanks what differs.
func withKeys(scan planner.ShownScan, details []pushdown.Detail) []pushdown.Detail {
	at := slices.IndexFunc(details, isRemoteSQL)
	if at < 0 || len(scan.Keys) == 0 {
		return details
	}
	const list = " IN ("
	one, other := strings.Split(narrowedSQL(scan, 1), list), strings.Split(narrowedSQL(scan, 3), list)
	if len(one) != len(other) || slices.Equal(one, other) {
		return details
	}
	for i := range one {
		if one[i] == other[i] {
			continue
		}
		rest := afterList(one[i])
		if i == 0 || rest != afterList(other[i]) {
			return details
		}
		one[i] = "<join keys>" + rest
	}
	details[at].Text = strings.Join(one, list)
	return details
}

// narrowedSQL is a scan's remote SQL if each of its keys is first or the value after it.
func narrowedSQL(scan planner.ShownScan, first int64) string {
	var filters []pushdown.Expr
	for _, key := range scan.Keys {
		filters = append(filters, pushdown.Predicate(pushdown.In, key, madeUp(key.Type, first), madeUp(key.Type, first+1)))
	}
	narrowed, _ := pushdown.Offer(scan.Source, pushdown.Work{Filters: filters})
	details := plan.Describe(narrowed, scan.Splits).Details
	if at := slices.IndexFunc(details, isRemoteSQL); at >= 0 {
		return details[at].Text
	}
	return ""
}

func madeUp(t pushdown.Type, digit int64) pushdown.Expr {
	text := string(rune('0' + digit))
	switch kind := t.Kind; {
	case kind == pushdown.UUID:
		return pushdown.LiteralExpr(pushdown.BytesValue(t, []byte("00000000-0000-0000-0000-00000000000"+text)))
	case kind.IsBytes():
		return pushdown.LiteralExpr(pushdown.BytesValue(t, []byte(text)))
	case kind.IsFloat():
		return pushdown.LiteralExpr(pushdown.FloatValue(t, float64(digit)))
	}
	return pushdown.LiteralExpr(pushdown.IntValue(t, digit))
}

// afterList returns text from the parenthesis that closes the list which it starts in.
func afterList(text string) string {
	depth := 0
	for i, r := range text {
		if r == '(' {
			depth++
		} else if r == ')' {
			if depth--; depth < 0 {
				return text[i:]
			}
		}
	}
	return ""
}
