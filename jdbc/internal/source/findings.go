package source

import (
	"slices"
	"sync"

	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// privateFindings keeps what a transaction learns from its uncommitted rows to itself. What it
// learns of other tables is shared at once, so that a statement which failed on a value can run again.
type privateFindings struct {
	shared, own *inference.Findings

	mu sync.Mutex
	// kept has the tables whose findings are in own. It is true of those that a commit shares.
	kept map[pushdown.TableName]bool
}

func newPrivateFindings(shared *inference.Findings) privateFindings {
	return privateFindings{shared: shared, own: inference.NewFindings(""), kept: map[pushdown.TableName]bool{}}
}

func (p *privateFindings) of(name pushdown.TableName) *inference.Findings {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.kept[name]; ok {
		return p.own
	}
	return p.shared
}

// keep is for a table whose rows have changed.
func (p *privateFindings) keep(name pushdown.TableName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.kept[name]; !ok {
		p.kept[name] = false
		setFindings(p.own, name, p.shared.Of(findingsKey(name)))
	}
}

// replace is for a name that has come to mean another table, or other columns.
func (p *privateFindings) replace(name pushdown.TableName, with []inference.Finding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept[name] = true
	setFindings(p.own, name, with)
}

func (p *privateFindings) publish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, isReplaced := range p.kept {
		if isReplaced {
			setFindings(p.shared, name, p.own.Of(findingsKey(name)))
		}
	}
}

func setFindings(in *inference.Findings, name pushdown.TableName, to []inference.Finding) {
	for _, finding := range to {
		in.Add(findingsKey(name), finding)
	}
	in.Forget(findingsKey(name), func(finding inference.Finding) bool { return !slices.Contains(to, finding) })
}
