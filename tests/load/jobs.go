package load

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"flightgate/tests/harness"
)

// A job is one kind of work. It returns an error if it fails or its result is wrong.
type job struct {
	name     string
	weight   int
	postgres bool
	run      func(*attempt) error
}

func (w *World) listJobs(t *testing.T, orderRows int) []job {
	// fixed runs a query with one of so many values, spread up to most, for its ?.
	fixed := func(name string, weight, values, most int, sql string) job {
		keys, answers := make([]int64, values), make([]checksum, values)
		for i := range keys {
			keys[i] = int64((i + 1) * most / values)
			rows, err := w.native.Rows(withKey(sql, keys[i]))
			harness.Must(t, err)
			for _, row := range rows {
				answers[i].addRow(row...)
			}
			if len(rows) == 0 {
				t.Fatalf("%s has no rows to lose for %d", name, keys[i])
			}
		}
		return job{name, weight, strings.Contains(sql, "pg."), func(a *attempt) error {
			i, read := a.random.IntN(values), a.prepared
			if !strings.HasPrefix(name, "prepared") {
				read = func(sql string, key int64) (checksum, error) { return a.query(withKey(sql, key)) }
			}
			got, err := read(sql, keys[i])
			if err != nil {
				return err
			}
			return got.mustBe(answers[i])
		}}
	}
	stream := &streamReader{world: w}
	return []job{
		fixed("scan", 8, 2, orderRows, "SELECT * FROM lake.orders WHERE id <= ?"),
		fixed("computed scan", 4, 2, 9, "SELECT id + ?, upper(note), day FROM lake.orders WHERE id % 3 = 0"),
		fixed("lookup", 16, 40, orderRows, "SELECT * FROM lake.orders WHERE id = ?"),
		fixed("aggregate", 8, 8, orderRows, "SELECT region, day, count(*), sum(total), max(note) FROM lake.orders WHERE id <= ? GROUP BY ALL"),
		fixed("top", 4, 8, customerRows, "SELECT id, total FROM lake.orders WHERE customer_id <= ? ORDER BY total DESC, id LIMIT 100"),
		fixed("join", 8, 4, 12, "SELECT o.id, o.total, c.name FROM lake.orders o JOIN lake.customers c ON c.id = o.customer_id WHERE c.nation < ?"),
		fixed("prepared lookup", 8, 20, customerRows, "SELECT id, day, total FROM lake.orders WHERE customer_id = ?"),
		fixed("pg scan", 5, 2, 2, "SELECT * FROM pg.public.payments WHERE id >= ?"),
		fixed("pg lookup", 8, 20, paymentRows, "SELECT * FROM pg.public.payments WHERE id = ?"),
		fixed("pg aggregate", 3, 4, paymentRows, "SELECT amount, count(*), max(order_id) FROM pg.public.payments WHERE id <= ? GROUP BY amount"),
		fixed("pg join", 5, 8, 400, "SELECT o.region, p.id, p.receipt FROM lake.orders o JOIN pg.public.payments p ON p.id = o.id WHERE o.customer_id <= ?"),
		fixed("prepared pg lookup", 4, 20, paymentRows, "SELECT amount, receipt FROM pg.public.payments WHERE id = ?"),
		{"growing table", 6, false, w.readArrivals},
		{"stream", 3, false, stream.readBatch},
		{"write", 3, false, w.writeTo(lakeLedger)},
		{"pg write", 3, true, w.writeTo(postgresLedger)},
	}
}

func withKey(sql string, key int64) string {
	return strings.Replace(sql, "?", strconv.FormatInt(key, 10), 1)
}

func (w *World) pickJob(random *rand.Rand) job {
	total := 0
	for _, j := range w.jobs {
		total += j.weight
	}
	at := random.IntN(total)
	for _, j := range w.jobs {
		if at -= j.weight; at < 0 {
			return j
		}
	}
	panic(fmt.Sprint("no job at ", at))
}
