package bind

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

const (
	maxViewDepth = 32
	maxViewUses  = 1000
)

// noteView records a view of the query, or refuses one that its stream does not know.
func (r resolver) noteView(view catalog.View) error {
	view.Columns = nil
	encoded, err := json.Marshal(view)
	digest := fmt.Sprintf("%x", sha256.Sum256(encoded))
	if r.stream != nil && r.stream.Query.Pinned && !slices.Contains(r.stream.Query.Views, digest) {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"view %s is new or has changed; read it, and then go on with ALTER STREAM … SET (views = 'accept')", strings.Join(view.FullName(), "."))
	}
	r.query.viewDigests = append(r.query.viewDigests, digest)
	return err
}

// inlineView returns a view's SQL with every name in it made full, so that it
// means the same wherever it stands.
func (r resolver) inlineView(view catalog.View) (string, error) {
	q, name := r.query, strings.Join(view.FullName(), ".")
	if q.ViewNames = append(q.ViewNames, pushdown.FoldName(name)); slices.Contains(r.within, name) {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "view %s is defined in terms of itself", name)
	}
	if len(r.within) >= maxViewDepth || len(q.ViewNames) > maxViewUses {
		return "", pushdown.Errorf(pushdown.ResourceExhausted, "views may nest %d deep and be used %d times in a query", maxViewDepth, maxViewUses)
	}
	if !view.Temporary { // which must mean the same to every session
		r.catalog = r.lasting
	}
	t, err := r.expandInner(name, view.From, view.SQL)
	if err != nil {
		if len(r.within) == 0 {
			err = fmt.Errorf("in view %s: %w", name, engine.WithoutSQL(err))
		}
		return "", err
	}
	sql := t.SQL + "\n" // the line break ends any comment
	if len(view.Aliases) > 0 {
		aliases := make([]string, len(view.Aliases))
		for i, alias := range view.Aliases {
			aliases[i] = pushdown.QuoteName(alias)
		}
		sql = "FROM (" + sql + ") AS renamed(" + strings.Join(aliases, ", ") + ")"
	}
	return sql, nil
}

// expandInner resolves the text of a view or stream, from its own place.
func (r resolver) expandInner(name string, place catalog.Place, sql string) (*sqltree.Tree, error) {
	// Within a subquery, a column that the SQL's own tables lack is taken from the target.
	if r.query.Target != nil && strings.Contains(pushdown.FoldName(sql), pushdown.AddressPrefix) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "names that start with %s are the gateway's own", pushdown.Public(pushdown.AddressPrefix))
	}
	t, err := sqltree.Parse(r.ctx, r.query.Binder, sql)
	if err != nil {
		return nil, err
	}
	r.place, r.within = place, append(slices.Clip(r.within), name)
	return t, r.expand(t)
}
