package query

import (
	"encoding/json"
	"errors"
	"strings"

	"flightgate/internal/auth"
)

// claimFunction gives a policy one of its principal's claims.
const claimFunction = "claim"

// claimSQL returns the constant for a call such as claim('region'). A dot leads
// into an object. A claim that is missing is NULL, which admits no row.
func claimSQL(call node, claims map[string]any) (string, error) {
	arguments := call.arguments()
	if len(arguments) != 1 || arguments[0].child("literal").text("kind") != "STRING" {
		return "NULL", errors.New("claim takes a claim's name in quotes, as in claim('region')")
	}
	return constantOf(auth.ClaimAt(claims, arguments[0].child("literal").text("text"))), nil
}

func constantOf(claim any) string {
	switch claim := claim.(type) {
	case nil, map[string]any:
		return "NULL"
	case string:
		return textValue(claim).String()
	case []string:
		return constantOf(anyList(claim))
	case []any:
		items := make([]string, len(claim))
		for i, item := range claim {
			items[i] = constantOf(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	if number, err := json.Marshal(claim); err == nil && !strings.ContainsAny(string(number), `"[{`) {
		return string(number) // or a boolean
	}
	return "NULL"
}
