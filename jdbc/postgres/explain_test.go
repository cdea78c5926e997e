package postgres

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// hypertablePlan is not recorded. It is modelled on how TimescaleDB reads a table
// whose first chunk is compressed. That chunk's own heap is empty.
const hypertablePlan = `[{"Plan": {"Node Type": "Append", "Plan Rows": 259200, "Plans": [
	{"Node Type": "Custom Scan", "Parent Relationship": "Member", "Custom Plan Provider": "DecompressChunk",
	 "Relation Name": "_hyper_1_1_chunk", "Schema": "_timescaledb_internal", "Plan Rows": 172800, "Plans": [
		{"Node Type": "Seq Scan", "Parent Relationship": "child",
		 "Relation Name": "compress_hyper_2_3_chunk", "Schema": "_timescaledb_internal", "Plan Rows": 173}]},
	{"Node Type": "Seq Scan", "Parent Relationship": "Member",
	 "Relation Name": "_hyper_1_2_chunk", "Schema": "_timescaledb_internal", "Plan Rows": 86400}]}}]`

func TestOnlyPlainHeapScansAreSplit(t *testing.T) {
	plain := strings.NewReplacer("Custom Scan", "Bitmap Heap Scan", "compress_hyper_2_3_chunk", "").Replace(hypertablePlan)
	for name, c := range map[string]struct {
		plan            string
		isHeap, isPlain bool
	}{
		"plain scans":           {plain, true, true},
		"compressed chunk":      {hypertablePlan, true, false},
		"custom scan":           {strings.Replace(plain, "Bitmap Heap Scan", "Custom Scan", 1), true, false},
		"custom scan on top":    {strings.Replace(plain, "Append", "Custom Scan", 1), true, false},
		"foreign scan":          {strings.Replace(plain, "Bitmap Heap Scan", "Foreign Scan", 1), true, false},
		"unlisted relation":     {strings.Replace(plain, "_hyper_1_2_chunk", "_hyper_1_9_chunk", 1), true, false},
		"another access method": {plain, false, false},
	} {
		var explained explanation
		if err := json.Unmarshal([]byte(c.plan), &explained); err != nil {
			t.Fatal(err)
		}
		heaps, isPlain := explained.heaps(family{
			{Schema: "public", Name: "metrics", Heap: true},
			{Schema: "_timescaledb_internal", Name: "_hyper_1_1_chunk", Heap: c.isHeap},
			{Schema: "_timescaledb_internal", Name: "_hyper_1_2_chunk", Heap: true},
		})
		if isPlain != c.isPlain || isPlain && len(heaps) != 2 {
			t.Errorf("%s: got %v, %t", name, heaps, isPlain)
		}
	}
}

// PostgreSQL 15.18 printed this plan. A small extension, written to record it,
// gave the empty child chunk_compressed rows that were stored in another table.
func TestRecordedCustomScanIsNotSplit(t *testing.T) {
	recorded, err := os.ReadFile("testdata/custom_scan.json")
	if err != nil {
		t.Fatal(err)
	}
	for scan, want := range map[string]bool{"Custom Scan": false, "Seq Scan": true} {
		var explained explanation
		if err := json.Unmarshal([]byte(strings.Replace(string(recorded), "Custom Scan", scan, 1)), &explained); err != nil {
			t.Fatal(err)
		}
		if _, isPlain := explained.heaps(family{
			{Schema: "public", Name: "metrics", Heap: true},
			{Schema: "public", Name: "chunk_compressed", Heap: true},
			{Schema: "public", Name: "chunk_recent", Heap: true},
		}); isPlain != want {
			t.Errorf("with a %s: got %t", scan, isPlain)
		}
	}
}
