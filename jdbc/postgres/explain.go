package postgres

import (
	"slices"
	"strings"
)

// explanation is PostgreSQL's plan for a statement.
type explanation []struct{ Plan planNode }

type planNode struct {
	Type     string `json:"Node Type"`
	Schema   string
	Relation string  `json:"Relation Name"`
	Rows     float64 `json:"Plan Rows"`
	Plans    []planNode
}

// plainScans give a relation's stored rows and no others. An extension's Custom
// Scan may add rows that it keeps elsewhere, as TimescaleDB's does for
// compressed chunks, and a Foreign Scan has no share in the snapshot.
var plainScans = []string{
	"Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan", "Bitmap Index Scan", "Sample Scan", "Subquery Scan",
}

func (e *explanation) of(sql string) command {
	return collectJSON(e, "EXPLAIN (VERBOSE, FORMAT JSON) "+sql).withCare(false)
}

func (e explanation) rows() int64 { return int64(e[0].Plan.Rows) }

// heaps returns the members that the plan reads. It reports false unless the
// plan is plain scans of those alone, and each is a heap.
func (e explanation) heaps(members family) (family, bool) {
	unmatched := map[[2]string]bool{}
	for nodes := []planNode{e[0].Plan}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Plans...) {
		node := nodes[0]
		if strings.HasSuffix(node.Type, " Scan") && !slices.Contains(plainScans, node.Type) {
			return nil, false
		}
		if node.Relation != "" {
			unmatched[[2]string{node.Schema, node.Relation}] = true
		}
	}
	var scanned family
	for _, member := range members {
		if name := [2]string{member.Schema, member.Name}; unmatched[name] && member.Heap {
			scanned = append(scanned, member)
			delete(unmatched, name)
		}
	}
	return scanned, len(unmatched) == 0
}
