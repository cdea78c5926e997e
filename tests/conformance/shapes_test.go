package conformance_test

import (
	"strings"
	"testing"

	"flightgate/tests/conformance"
)

// The first query of a shape makes a template, which the others then meet.
func TestQueriesThatDifferOnlyInAConstant(t *testing.T) {
	g := new(meter).serve(t, `CREATE TABLE t AS SELECT (i - 5)::TINYINT AS n, i::UTINYINT AS u, (i / 4)::DECIMAL(5,2) AS d,
		(i / 4)::FLOAT AS f, i::VARCHAR AS s, DATE '2024-01-01' + i::INT AS day, TIMESTAMP '2024-01-01' + INTERVAL (i * 12) HOUR AS ts,
		{'n': i} AS st FROM range(12) r(i)`, conformance.Table{Name: "t"}, asWritten)
	numbers := strings.Fields("1 0 2 1.5 1.50 1.505 2. 007 127 128 256 9223372036854775808 3")
	days := []string{"'2024-01-02'", "'2024-1-3'", "'2024-01-03 12:00:00'", "'2024-01-04'", "'infinity'"}
	for _, c := range []struct {
		constants []string
		shapes    []string
	}{
		{numbers, []string{
			"FROM t WHERE n = @", "FROM t WHERE n >= -@", "FROM t WHERE n > - @", "FROM t WHERE @ < u", "FROM t WHERE u > -@",
			"FROM t WHERE d <= @", "FROM t WHERE f = @", "FROM t WHERE n IN (1, @) AND u % 2 = 0", "FROM t WHERE d BETWEEN 1 AND @",
			"FROM t WHERE n NOT BETWEEN 1 AND @", "FROM t WHERE 2 <= @", "SELECT @::VARCHAR, n FROM t WHERE u = 3", "FROM t WHERE n = 1 OR n = @",
			"SELECT -n AS n FROM t WHERE n = @", "SELECT -n AS m FROM t WHERE m = @", "FROM t AS st WHERE st.n = @", "FROM t WHERE st.n = @",
			"SELECT count(*) OVER (), sum(u) FROM t x WHERE x.N < @ GROUP BY n % 2", "FROM t WHERE n = - -@", "FROM t WHERE n + @ = 3",
		}},
		{days, []string{"FROM t WHERE day > @", "FROM t WHERE day <= DATE @", "FROM t WHERE ts >= @", "FROM t WHERE ts > @::DATE", "FROM t WHERE day < TIMESTAMP @"}},
		{[]string{"'1'", "'10'", "'it''s'", "''"}, []string{"FROM t WHERE s >= @", "FROM t WHERE s = '1'\n@", "SELECT 'é' || @ FROM t WHERE s <> '2'"}},
	} {
		for _, shape := range c.shapes {
			for _, constant := range c.constants {
				g.CheckOnce(t, strings.ReplaceAll(shape, "@", constant))
			}
		}
	}
}
