package load

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/metadata"
)

// A fault is what a client does to its own job.
type fault string

const (
	noFault       fault = ""
	cancelCall    fault = "cancelled call"
	cancelRequest fault = "CancelFlightInfo"
	stall         fault = "stall"
	cut           fault = "cut connection"
	silence       fault = "silence"
)

const (
	// deadlockAfter is far longer than any job takes, queued behind silent clients or not.
	deadlockAfter = 2 * time.Minute
	longestStall  = 3 * time.Second
)

// An attempt is one run of a job, with at most one fault.
type attempt struct {
	*connection
	ctx    context.Context
	cancel context.CancelFunc
	random *rand.Rand

	fault  fault
	armed  sync.Once
	struck atomic.Bool
}

func newAttempt(c *connection, random *rand.Rand, f fault) *attempt {
	a := &attempt{connection: c, random: random, fault: f}
	a.ctx, a.cancel = context.WithTimeout(metadata.AppendToOutgoingContext(context.Background(), "flightgate-endpoints", "auto"), deadlockAfter)
	return a
}

// run lets the fault strike at the first batch, or at some moment before it.
func (a *attempt) run(work func(*attempt) error) error {
	defer a.cancel()
	defer a.disarm()
	if (a.fault == cancelCall || a.fault == cut) && a.random.IntN(2) == 0 {
		soon := time.Duration(a.random.ExpFloat64() * float64(200*time.Millisecond))
		defer time.AfterFunc(soon, func() { _ = a.strike(nil) }).Stop() // neither can fail
	}
	return work(a)
}

func (a *attempt) disarm() { a.armed.Do(func() {}) }

func (a *attempt) strike(info *flight.FlightInfo) (err error) {
	a.armed.Do(func() {
		a.struck.Store(a.fault != noFault)
		switch a.fault {
		case cancelCall:
			a.cancel()
		case cancelRequest:
			_, err = a.CancelFlightInfo(a.ctx, &flight.CancelFlightInfoRequest{Info: info})
		case stall:
			time.Sleep(time.Duration(a.random.Int64N(int64(longestStall))))
		case cut:
			a.socket.cut()
		case silence:
			a.socket.silence()
		}
	})
	return err
}

// read either opens every endpoint before it drains the first, as ADBC and JDBC
// do, or opens each in its turn.
func (a *attempt) read(info *flight.FlightInfo, take func(arrow.RecordBatch) error) error {
	promised, err := flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	ahead := []int{1, len(info.Endpoint)}[a.random.IntN(2)]
	var readers []*flight.Reader
	for i := range info.Endpoint {
		for len(readers) < min(i+ahead, len(info.Endpoint)) {
			reader, err := a.DoGet(a.ctx, info.Endpoint[len(readers)].Ticket)
			if err != nil {
				return err
			}
			defer reader.Release()
			readers = append(readers, reader)
		}
		if !readers[i].Schema().Equal(promised) {
			return fmt.Errorf("a stream has %v, but the plan promised %v", readers[i].Schema(), promised)
		}
		for readers[i].Next() {
			if err := cmp.Or(take(readers[i].RecordBatch()), a.strike(info)); err != nil {
				return err
			}
		}
		if err := readers[i].Err(); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) execute(sql string, take func(arrow.RecordBatch) error) error {
	info, err := a.Execute(a.ctx, sql)
	if err != nil {
		return err
	}
	return a.read(info, take)
}

func (a *attempt) query(sql string) (got checksum, err error) {
	err = a.execute(sql, got.addBatch)
	return got, err
}

// cells returns a small result as text.
func (a *attempt) cells(sql string) (rows [][]string, err error) {
	err = a.execute(sql, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			var row []string
			for _, column := range batch.Columns() {
				row = append(row, strings.Clone(column.ValueStr(i)))
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

func (a *attempt) prepared(sql string, key int64) (got checksum, err error) {
	statement, err := a.Prepare(a.ctx, sql)
	if err != nil {
		return got, err
	}
	keys := array.NewInt64Builder(memory.DefaultAllocator)
	keys.Append(key)
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}}, nil)
	statement.SetParameters(array.NewRecordBatch(schema, []arrow.Array{keys.NewArray()}, 1))
	info, err := statement.Execute(a.ctx)
	if err == nil {
		err = a.read(info, got.addBatch)
	}
	if err == nil {
		err = statement.Close(a.ctx)
	}
	return got, err
}
