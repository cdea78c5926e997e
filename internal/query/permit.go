package query

import (
	"bytes"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// permit is how a plan's principal was allowed to read one table or view. It goes
// into every endpoint, so that a change of grants stops tickets already issued.
type permit struct {
	Name   []string `json:"name"`
	ByPath bool     `json:"byPath,omitempty"`
	IsView bool     `json:"isView,omitempty"`
	Policy []byte   `json:"policy,omitempty"`
}

// permitsOf gives none for a temporary view, which is its session's own.
func permitsOf(entry catalog.Entry) (permits []permit) {
	if entry.View != nil && !entry.View.Temporary {
		permits = append(permits, permit{Name: entry.View.FullName(), IsView: true})
	}
	if entry.Table != nil {
		permits = append(permits, permit{Name: entry.FullName(), ByPath: entry.Definition != nil, Policy: entry.Granted.Fingerprint()})
	}
	return permits
}

func (s *Service) recheck(who auth.Principal, permits []permit) error {
	for _, given := range permits {
		now, err := s.catalog.Recheck(who, given.Name, given.ByPath)
		if err != nil {
			return err
		}
		if !given.IsView && !bytes.Equal(now.Fingerprint(), given.Policy) {
			return policyChanged(given.Name)
		}
	}
	return nil
}

func policyChanged(name []string) error {
	return pushdown.Errorf(pushdown.PermissionDenied,
		"the policy on %s has changed since the query was planned; run the query again", strings.Join(name, "."))
}
