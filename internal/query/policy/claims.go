package policy

import (
	"encoding/json"
	"errors"
	"strings"

	"flightgate/internal/auth"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// claimFunction gives a policy one of its principal's claims.
const claimFunction = "claim"

// claimSQL returns the constant for a call such as claim('region'). A dot leads
// into an object. A claim that is missing is NULL, which admits no row.
func claimSQL(call *sqltree.Call, claims map[string]any) (string, error) {
	if len(call.Arguments) != 1 || sqltree.ConstantOf(call.Arguments[0].Value).Kind != sqltree.String {
		return "NULL", errors.New("claim takes a claim's name in quotes, as in claim('region')")
	}
	return constantOf(auth.ClaimAt(claims, sqltree.ConstantOf(call.Arguments[0].Value).Text)), nil
}

func constantOf(claim any) string {
	switch claim := claim.(type) {
	case nil, map[string]any:
		return "NULL"
	case string:
		return pushdown.QuoteText(claim)
	case []string:
		return listOf(claim)
	case []any:
		return listOf(claim)
	}
	if number, err := json.Marshal(claim); err == nil && !strings.ContainsAny(string(number), `"[{`) {
		return string(number) // or a boolean
	}
	return "NULL"
}

func listOf[T any](claims []T) string {
	items := make([]string, len(claims))
	for i, claim := range claims {
		items[i] = constantOf(claim)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
