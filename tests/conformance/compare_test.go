package conformance

import (
	"errors"
	"math"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestJudgeTellsRightFromWrong(t *testing.T) {
	native := NewNative(t)
	native.Exec(t, "CREATE TABLE t AS FROM (VALUES (1, 'a'), (2, 'b'), (2, 'c'), (2, 'd'), (3, 'e')) v(k, v)")
	letters := func(text string) outcome {
		result := Result{Names: []string{"v"}, Types: []string{"VARCHAR"}}
		for _, letter := range strings.Split(text, "") {
			result.Rows = append(result.Rows, Row{letter})
		}
		return outcome{result: result}
	}
	one := func(name, sqlType string, value any) outcome {
		return outcome{result: Result{[]string{name}, []string{sqlType}, []Row{{value}}}}
	}
	double := func(value any) outcome { return one("v", "DOUBLE", value) }
	blamed, broken := outcome{err: status.Error(codes.InvalidArgument, "")}, outcome{err: status.Error(codes.Internal, "")}
	type outcomes = []outcome
	for query, c := range map[string]struct{ right, wrong outcomes }{
		"SELECT v FROM t": {
			outcomes{letters("edcba")}, outcomes{letters(""), letters("abcd"), letters("abcdd"), letters("abcdee"), blamed},
		},
		"SELECT v FROM t ORDER BY k":         {outcomes{letters("abcde"), letters("adbce")}, outcomes{letters("bacde"), letters("abced")}},
		"SELECT v FROM t ORDER BY k LIMIT 3": {outcomes{letters("abc"), letters("adc")}, outcomes{letters("abe"), letters("abb"), letters("bcd")}},
		"SELECT v FROM t ORDER BY k LIMIT 2 OFFSET 3": {
			outcomes{letters("be"), letters("de")}, outcomes{letters("ab"), letters("bc"), letters("ed")},
		},
		"SELECT v FROM t LIMIT 2": {outcomes{letters("ec")}, outcomes{letters("ee"), letters("az"), letters("a")}},
		"SELECT 1 AS v": {
			outcomes{one("v", "INTEGER", "1")}, outcomes{one("V", "INTEGER", "1"), one("v", "BIGINT", "1"), one("v", "INTEGER", nil)},
		},
		"SELECT v FROM (VALUES (''), (NULL)) t(v) LIMIT 1": {
			outcomes{one("v", "VARCHAR", ""), one("v", "VARCHAR", nil)}, outcomes{one("v", "VARCHAR", "a")},
		},
		"SELECT '' AS v": {outcomes{one("v", "VARCHAR", "")}, outcomes{one("v", "VARCHAR", nil)}},
		"SELECT [1, NULL] AS v": {
			outcomes{one("v", "INTEGER[]", []any{"1", nil})},
			outcomes{one("v", "INTEGER[]", []any{nil, "1"}), one("v", "INTEGER[]", []any{"1"})},
		},
		"SELECT 1e0 AS v":                {outcomes{double(1.0)}, outcomes{double(math.Nextafter(1, 2))}},
		"SELECT 'NaN'::DOUBLE AS v":      {outcomes{double(math.NaN())}, outcomes{double(nil), double(math.Inf(1))}},
		"SELECT avg(k) AS v FROM t":      {outcomes{double(2 + 1e-14)}, outcomes{double(2 + 1e-8), double(math.NaN()), double(math.Inf(1))}},
		"SELECT sum('inf'::DOUBLE) AS v": {outcomes{double(math.Inf(1))}, outcomes{double(math.Inf(-1))}},
		"SELECT mistyped":                {nil, outcomes{blamed}},
		"! SELECT 1":                     {nil, outcomes{blamed}},
		"! SELECT v::INTEGER FROM t":     {outcomes{blamed}, outcomes{letters(""), broken, {err: errors.New("no status")}}},
	} {
		text, fails := strings.CutPrefix(query, "! ")
		if err := native.judge(Case{SQL: text, Fails: fails}, c.right); c.right != nil && err != nil {
			t.Errorf("%s: a right answer was rejected: %v", query, err)
		}
		for _, wrong := range c.wrong {
			if native.judge(Case{SQL: text, Fails: fails}, append(outcomes{wrong}, c.right...)) == nil {
				t.Errorf("%s: accepted %+v", query, wrong)
			}
		}
	}
}
