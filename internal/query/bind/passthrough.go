package bind

import (
	"strings"

	"flightgate/catalog"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// passThrough resolves remote_query('source', 'SQL').
func (r resolver) passThrough(call *sqltree.Call) (catalog.Entry, error) {
	var texts []string
	for _, argument := range call.Arguments {
		constant := sqltree.ConstantOf(sqltree.Uncast(argument.Value)) // as a bound parameter is in a cast
		if constant.Kind == sqltree.String && argument.Name == "" && constant.Text != "" {
			texts = append(texts, constant.Text)
		}
	}
	if len(texts) != 2 || len(call.Arguments) != 2 {
		return catalog.Entry{}, pushdown.Errorf(pushdown.InvalidArgument,
			"remote_query takes a source's name and a statement, both as plain text constants, as in remote_query('pg', 'SELECT 1')")
	}
	statement := strings.TrimRight(texts[1], "; \t\r\n")
	if statement == "" || strings.ContainsRune(statement, 0) {
		return catalog.Entry{}, pushdown.Errorf(pushdown.InvalidArgument, "the statement of remote_query cannot be empty, or hold a NUL byte")
	}
	return r.catalog.DefineIn(r.ctx, r.query.Principal, texts[0], pushdown.Definition{Statement: statement})
}
