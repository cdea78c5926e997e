package conformance_test

import (
	"testing"

	"flightgate/tests/conformance"
)

// Decimals of 10 to 18 digits reach an executor in 64 bits, the others in 128.
const amounts = `CREATE TABLE t AS SELECT i AS id, (i % 50)::INTEGER AS k,
	(i % 11 / 100)::DECIMAL(9,2) AS d9,
	CASE WHEN i % 7 > 0 THEN (i % 13 - 6) * 16666666.66 END::DECIMAL(10,2) AS d10,
	CASE i WHEN 0 THEN 9999999999999.99 WHEN 1 THEN -9999999999999.99 ELSE i * -1.01 END::DECIMAL(15,2) AS d15,
	CASE WHEN i % 5 > 0 THEN (i % 3 - 1) * 99999999999999.9999 END::DECIMAL(18,4) AS d18,
	(i * 1.5)::DECIMAL(19,2) AS d19, {'d': (i % 9)::DECIMAL(12,1)} AS s
FROM range(10000) r(i)`

func TestDecimalsAndFilteredJoinsInTheExecutor(t *testing.T) {
	g := new(meter).serve(t, amounts, conformance.Table{Name: "t"}, asWritten)
	for _, query := range []string{
		"SELECT k, sum(d9), sum(d10), sum(d15), sum(d18), sum(d19), sum(s.d) FROM t GROUP BY k",
		"SELECT id, d10, d15, d18, s FROM t WHERE d10 > 0 AND id % 97 = 0",
		"SELECT k, max(1 - d15), min(d15 + 1), sum(d10 * (1 - d9)), min(-0.5 - d10), max(1.005 + d10), max(d18 + 0.0000) FROM t GROUP BY k",
		"SELECT a.*, b.d15 FROM t a JOIN t b ON a.d15 = b.d15 WHERE a.k = 3 AND b.id < 5000",
		"SELECT count(*), count(b.id) FROM t a LEFT JOIN (FROM t WHERE k > 40) b USING (id) WHERE a.d10 < 0",
		"SELECT count(*) FROM (FROM t WHERE k = 1) a, (FROM t WHERE k = 2) b",
	} {
		g.CheckAll(t, query)
	}
}
