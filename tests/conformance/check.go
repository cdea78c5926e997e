package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Case is one query.
type Case struct {
	SQL      string
	Settings Settings
	// Parameters makes SQL a prepared statement.
	Parameters arrow.RecordBatch
	// Native is what DuckDB runs, if not SQL: the same with constants in place
	// of parameters.
	Native string
	// Fails says that DuckDB gives an error. It must be declared, so that a
	// mistyped case cannot pass by failing on both sides.
	Fails bool
}

var modes = []Settings{
	{"pushdown": "on", "endpoints": "auto"},
	{"pushdown": "on", "endpoints": "1"},
	{"pushdown": "off", "endpoints": "auto"},
	{"pushdown": "off", "endpoints": "1"},
}

// outcome is what one mode gave.
type outcome struct {
	mode   Settings
	result Result
	err    error
}

// Check fails the test unless the case has DuckDB's answer in every mode.
func (g *Gateway) Check(t testing.TB, c Case) {
	t.Helper()
	if err := g.native.judge(c, g.inEveryMode(c)); err != nil {
		t.Errorf("%.2000s\n%v", c.SQL, err)
	}
}

// CheckAll checks queries that must succeed.
func (g *Gateway) CheckAll(t testing.TB, queries ...string) {
	t.Helper()
	for _, query := range queries {
		g.Check(t, Case{SQL: query})
	}
}

// CheckOnce checks a query that must succeed, in the default mode alone.
func (g *Gateway) CheckOnce(t testing.TB, query string) {
	t.Helper()
	(&Gateway{g.native, g.client, modes[:1]}).Check(t, Case{SQL: query})
}

func (g *Gateway) inEveryMode(c Case) []outcome {
	return g.inModes(c, g.modes)
}

func (g *Gateway) inModes(c Case, modes []Settings) []outcome {
	outcomes := make([]outcome, len(modes))
	var running sync.WaitGroup
	for i, mode := range modes {
		inMode := c
		inMode.Settings = maps.Clone(mode)
		maps.Copy(inMode.Settings, c.Settings)
		running.Go(func() {
			result, endpoints, err := g.Query(inMode)
			if err == nil && (endpoints == 0 || endpoints > 1 && mode["endpoints"] == "1") {
				err = fmt.Errorf("the plan has %d endpoints", endpoints)
			}
			outcomes[i] = outcome{mode, result, err}
		})
	}
	running.Wait()
	return outcomes
}

// judge returns what is wrong with the outcomes.
func (n *Native) judge(c Case, outcomes []outcome) error {
	query := cmp.Or(c.Native, c.SQL)
	want, err := n.expect(query, c.Settings)
	if (err != nil) != c.Fails {
		return errors.Join(fmt.Errorf("the case declares Fails: %v, but DuckDB disagrees", c.Fails), err)
	}
	widened := sync.OnceValues(func() (expectation, error) { return n.widen(want, query, c.Settings) })
	return eachOutcome(outcomes, func(o outcome) error {
		switch {
		case c.Fails:
			return refusal(o.err, "")
		case o.err != nil:
			return o.err
		}
		difference := want.match(o.result)
		if difference == nil {
			return nil
		}
		wider, err := widened()
		if err != nil {
			return fmt.Errorf("%w (ties are unknown: %w)", difference, err)
		}
		return wider.match(o.result)
	})
}

// eachOutcome joins the faults, naming one that several modes share only once.
func eachOutcome(outcomes []outcome, check func(outcome) error) error {
	var faults []error
	previous := ""
	for _, o := range outcomes {
		if err := check(o); err != nil {
			if err.Error() == previous {
				err = errors.New("the same")
			} else {
				previous = err.Error()
			}
			faults = append(faults, fmt.Errorf("pushdown %s, endpoints %s: %w", o.mode["pushdown"], o.mode["endpoints"], err))
		}
	}
	return errors.Join(faults...)
}

// refusal returns nil if err blames the query and holds the text.
func refusal(err error, text string) error {
	switch status.Code(err) {
	case codes.OK:
		return errors.New("succeeded, want an error")
	case codes.Internal, codes.Unknown, codes.Unavailable, codes.DeadlineExceeded:
		return fmt.Errorf("want an error that blames the query, got: %w", err)
	}
	if !strings.Contains(err.Error(), text) {
		return fmt.Errorf("want an error that holds %q, got: %w", text, err)
	}
	return nil
}

// CheckRefused fails the test unless every mode gives an error with the text.
func (g *Gateway) CheckRefused(t testing.TB, query, text string) {
	t.Helper()
	err := eachOutcome(g.inEveryMode(Case{SQL: query}), func(o outcome) error { return refusal(o.err, text) })
	if err != nil {
		t.Errorf("%s\n%v", query, err)
	}
}
