package query

import (
	"slices"
	"time"

	"flightgate/internal/limits"
	"flightgate/pushdown"
)

// snapshots holds one for each catalog that a plan or a task reads.
type snapshots map[string]*pushdown.Snapshot

func (s snapshots) release() {
	for _, snapshot := range s {
		snapshot.Release()
	}
}

// lendSnapshots gives the scans of each catalog one snapshot.
func (p *queryPlan) lendSnapshots() snapshots {
	var expires time.Time
	// A plan over follow runs many times, and each run takes its own instant.
	if request := p.query.request; request.Mode != Explain && request.epoch == nil && p.follow == nil {
		expires = time.Now().Add(p.query.service.lifetime)
	}
	lent := snapshots{}
	for _, scan := range p.scans {
		if lent[scan.entry.Catalog] == nil {
			lent[scan.entry.Catalog] = &pushdown.Snapshot{Shared: len(p.scans) > 1, Expires: expires, Lease: p.query.request.Settings.Lease}
		}
		scan.snapshot = lent[scan.entry.Catalog]
	}
	return lent
}

// keepNamed keeps the snapshots that tickets will name, and releases the rest.
func (p *queryPlan) keepNamed(lent snapshots) {
	for _, snapshot := range lent {
		if snapshot.Name == "" {
			snapshot.Release()
		} else {
			p.held = append(p.held, snapshot)
		}
	}
}

// startLease hands the plan's snapshots over to a lease.
func (p *queryPlan) startLease(endpoints int) {
	if len(p.held) == 0 {
		return
	}
	q := p.query
	q.service.leases.start(p.id, &lease{
		snapshots: p.held, endpoints: endpoints, expires: p.held[0].Expires, asked: q.request.Settings.Lease,
		once: q.request.writes || q.request.Mode == ExplainAnalyze, call: limits.CallOf(q.ctx),
	})
}

// snapshotFor returns the one that a task's scans of a catalog share.
func (s snapshots) snapshotFor(spec scanSpec, lifetime time.Duration) *pushdown.Snapshot {
	catalog := spec.Table[0]
	if s[catalog] == nil {
		s[catalog] = &pushdown.Snapshot{Name: spec.Snapshot, Shared: spec.Shared, Expires: time.Now().Add(lifetime)}
	}
	snapshot, table := s[catalog], pushdown.TableName{Schema: spec.Table[1], Table: spec.Table[2]}
	if table.Schema != informationSchema && !slices.Contains(snapshot.Tables, table) {
		snapshot.Tables = append(snapshot.Tables, table)
	}
	return snapshot
}

// expectReads tells each snapshot how many reads are left, given how many times
// each of the task's scans will run.
func expectReads(scans []openScan, runs map[int]int) {
	reads := map[*pushdown.Snapshot]int{}
	for i, open := range scans {
		if open.Table[1] != informationSchema { // which the source does not read
			reads[open.snapshot] += runs[i] * len(open.Splits)
		}
	}
	for snapshot, count := range reads {
		snapshot.Expect(count)
	}
}
