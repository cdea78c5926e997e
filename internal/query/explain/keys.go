package explain

import (
	"regexp"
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
	one, other := token.FindAllString(narrowedSQL(scan, 1), -1), token.FindAllString(narrowedSQL(scan, 3), -1)
	if len(one) != len(other) || slices.Equal(one, other) {
		return details
	}
	for i := range one {
		if one[i] != other[i] {
			one[i] = blankKey
		}
	}
	const list = " IN ("
	pieces := strings.Split(strings.Join(one, ""), list)
	for i, piece := range pieces {
		if rest := afterList(piece); i > 0 && strings.Contains(strings.TrimSuffix(piece, rest), blankKey) {
			pieces[i] = "<join keys>" + rest
		}
	}
	details[at].Text = strings.Join(pieces, list)
	return details
}

const blankKey = "<join key>"

var token = regexp.MustCompile(`(?s)'[^']*'|[\w.]+|.`)

// narrowedSQL is a scan's remote SQL if each of its keys is first or the value after it.
func narrowedSQL(scan planner.ShownScan, first int64) string {
	var filters []pushdown.Expr
	for _, key := range scan.Keys {
		filter := pushdown.Predicate(key.Op, key.Target, madeUp(key.Target.Type, first))
		if key.Op == pushdown.Equal || key.Op == pushdown.NotDistinct {
			filter.Op, filter.Args = pushdown.In, append(filter.Args, madeUp(key.Target.Type, first+1))
		}
		filters = append(filters, filter)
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
		switch r {
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return text[i:]
			}
		}
	}
	return ""
}
