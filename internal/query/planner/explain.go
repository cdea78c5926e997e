package planner

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// ScanNames are the scans' tables, numbered from the second use of each.
func (p *Plan) ScanNames() []string {
	names, uses := make([]string, len(p.Scans)), map[string]int{}
	for i, scan := range p.Scans {
		name := strings.Join(scan.entry.FullName(), ".")
		names[i] = name
		if uses[name]++; uses[name] > 1 {
			names[i] = fmt.Sprint(name, "#", uses[name])
		}
	}
	return names
}

// Warnings has none of a table under a policy, whose scan is no [pushdown.Warner].
func (p *Plan) Warnings() (all []string) {
	for _, scan := range p.Scans {
		if warner, ok := scan.Source.(pushdown.Warner); ok {
			for _, warning := range warner.Warnings() {
				all = append(all, strings.Join(scan.entry.FullName(), ".")+": "+warning)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Shown is what EXPLAIN needs to know of a plan that has been split.
type Shown struct {
	Query *bind.Query
	Scans []ShownScan
	// Remainder does not run if Direct is set.
	Remainder string
	Direct    *plan.Direct
	// Fallback says why the binder's regular SQL was not used.
	Fallback string
	// Varies says that the remainder may give other rows when it runs again.
	Varies bool
}

// ShownScan is a scan of a [Shown] plan.
type ShownScan struct {
	*Scan
	Name  string
	Entry catalog.Entry
	// KeysFrom describes the Keys that it will be given.
	KeysFrom []string
	Keys     []plan.JoinKey
	// Steps are those of a pushed tree, once package explain has named them.
	Steps []string
}

// Shown is for package explain.
func (p *Plan) Shown() Shown {
	shown := Shown{Query: p.Query, Remainder: strings.Join(p.remainder, ""), Direct: p.direct, Fallback: p.fallback, Varies: p.varies}
	for i, name := range p.ScanNames() {
		shown.Scans = append(shown.Scans, ShownScan{Scan: p.Scans[i], Name: name, Entry: p.Scans[i].entry, KeysFrom: p.Scans[i].keysFrom})
	}
	for _, side := range p.smallSides {
		for _, key := range side.Keys {
			shown.Scans[key.Scan].Keys = append(shown.Scans[key.Scan].Keys, key)
		}
	}
	return shown
}

// Show prints an expression that may be over the aggregate's columns.
func (s *Scan) Show(e pushdown.Expr) string {
	aggregate := s.Work.Aggregate
	if aggregate == nil {
		return e.String()
	}
	return Spelt(e, func(path pushdown.Path) string {
		at := aggregate.Schema().FieldIndices(path[0])[0]
		if at < len(aggregate.Keys) {
			return aggregate.Keys[at].String()
		}
		return aggregate.Measures[at-len(aggregate.Keys)].String()
	})
}

// Spelt prints an expression with other names for its columns.
func Spelt(e pushdown.Expr, name func(pushdown.Path) string) string { return Renamed(e, name).String() }

// Renamed returns an expression with other names for its columns.
func Renamed(e pushdown.Expr, name func(pushdown.Path) string) pushdown.Expr {
	e, _ = e.Rewritten(func(e pushdown.Expr) (pushdown.Expr, bool) {
		if e.Op == pushdown.Column {
			e.Path = pushdown.Path{name(e.Path)}
		}
		return e, e.Op == pushdown.Column
	})
	return e
}
