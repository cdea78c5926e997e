package plan

import (
	"bytes"
	"reflect"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Permit is how a plan's principal was allowed to read one table or view. It goes
// into every endpoint, so that a change of grants stops tickets already issued.
type Permit struct {
	Name   []string `json:"name"`
	ByPath bool     `json:"byPath,omitempty"`
	IsView bool     `json:"isView,omitempty"`
	Policy []byte   `json:"policy,omitempty"`
}

// Equal reports whether two permits are the same.
func (p Permit) Equal(other Permit) bool { return reflect.DeepEqual(p, other) }

// PermitsOf gives none for a temporary view, which is its session's own.
func PermitsOf(entry catalog.Entry) (permits []Permit) {
	if entry.View != nil && !entry.View.Temporary {
		permits = append(permits, Permit{Name: entry.View.FullName(), IsView: true})
	}
	if entry.Table != nil {
		permits = append(permits, Permit{Name: entry.FullName(), ByPath: entry.Definition != nil, Policy: entry.Granted.Fingerprint()})
	}
	return permits
}

// Recheck refuses permits that the present grants would not give.
func Recheck(tables *catalog.Catalog, who auth.Principal, permits []Permit) error {
	for _, given := range permits {
		now, err := tables.Recheck(who, given.Name, given.ByPath)
		if err != nil {
			return err
		}
		if !given.IsView && !bytes.Equal(now.Fingerprint(), given.Policy) {
			return pushdown.Errorf(pushdown.PermissionDenied,
				"the policy on %s has changed since the query was planned; run the query again", strings.Join(given.Name, "."))
		}
	}
	return nil
}
