package kafka_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func expectCode(t *testing.T, err error, code pushdown.Code, text string) {
	t.Helper()
	if err == nil || pushdown.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (code %d), want code %d with %q", err, pushdown.CodeOf(err), code, text)
	}
}

func listTables(t *testing.T, url string, options kafka.Options) error {
	source := open(t, url, options)
	_, err := source.Tables(t.Context())
	harness.Must(t, source.Close())
	return err
}

func TestABrokerThatIsDown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	harness.Must(t, listener.Close())
	down := "kafka://" + listener.Addr().String()
	expectCode(t, listTables(t, down, kafka.Options{Name: "bus"}), pushdown.Unavailable, "Kafka source bus")
	for range 5 {
		harness.Must(t, listTables(t, down+","+services.Kafka(t).Address, kafka.Options{}))
	}
}

func TestABrokerThatNeverAnswers(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer func() { harness.Must(t, listener.Close()) }()
	expectCode(t, listTables(t, "kafka://"+listener.Addr().String(), kafka.Options{}), pushdown.Unavailable, "does not answer")
}

func TestTLSAndSASL(t *testing.T) {
	o := newTopic(t, 1)
	o.send(0, "a")
	url := "kafka://" + o.broker.SecureAddress
	for _, mechanism := range []string{"plain", "scram-sha-256", "SCRAM-SHA-512"} {
		options := kafka.Options{CA: o.broker.CA, SASL: mechanism, User: o.broker.User, Password: o.broker.Password}
		o.serveFrom(url, options).expectValues("$t", "a")
		options.Password = "wrong"
		expectCode(t, listTables(t, url, options), pushdown.PermissionDenied, "check sasl, user and password")
	}
	expectCode(t, listTables(t, url, kafka.Options{TLS: true}), pushdown.FailedPrecondition, "check ca")
	expectCode(t, listTables(t, url, kafka.Options{}), pushdown.Unavailable, "")
}

// plan returns what opens a topic's first split.
func (o *topic) plan(source pushdown.Source) func() pushdown.Reader {
	table, err := source.Table(o.t.Context(), pushdown.TableName{Schema: "main", Table: o.name})
	harness.Must(o.t, err)
	var only pushdown.Split
	for only, err = range table.Scan().Splits(o.t.Context(), pushdown.PlanOptions{}) {
		harness.Must(o.t, err)
		break
	}
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	o.t.Cleanup(func() { allocator.AssertSize(o.t, 0) })
	return func() pushdown.Reader {
		reader, err := table.Scan().Open(o.t.Context(), only, pushdown.ReadOptions{Allocator: allocator})
		harness.Must(o.t, err)
		return reader
	}
}

func drain(reader pushdown.Reader) (rows int64, err error) {
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, reader.Close()
		} else if err != nil {
			return rows, errors.Join(err, reader.Close())
		}
		rows += batch.NumRows()
		batch.Release()
	}
}

func expectRows(t *testing.T, reader pushdown.Reader, want int64) {
	t.Helper()
	if rows, err := drain(reader); rows != want || err != nil {
		t.Errorf("read %d rows, want %d: %v", rows, want, err)
	}
}

func TestASplitRepeatsOrFails(t *testing.T) {
	o := newTopic(t, 1)
	o.send(0, "a", "b", "c")
	source := open(t, o.broker.URL, kafka.Options{})
	defer func() { harness.Must(t, source.Close()) }()
	read := o.plan(source)
	o.send(0, "later")
	expectRows(t, read(), 3)
	o.deleteBefore(2)
	_, err := drain(read())
	expectCode(t, err, pushdown.DataLoss, "partition 0: offsets 0 to 1 were deleted")
	o.delete()
	o.create(1)
	o.send(0, "x", "y", "z")
	_, err = drain(read())
	expectCode(t, err, pushdown.DataLoss, "was deleted")
}

func TestStalledAndCutReaders(t *testing.T) {
	o := newTopic(t, 1)
	o.fillLarge(1)
	proxy := o.broker.Proxy()
	source := open(t, proxy.URL, kafka.Options{})
	read := o.plan(source)
	stalled := read()
	expectRows(t, read(), 20_000)
	if sent := proxy.Bytes(); sent > 25e6 {
		t.Errorf("the broker sent %d bytes, so the stalled reader did not wait", sent)
	}
	harness.Must(t, stalled.Close())

	limit := proxy.Bytes() + 3e6
	proxy.CutAfter(3e6)
	counted := make(chan struct{})
	go func() {
		defer close(counted)
		expectRows(t, read(), 20_000)
	}()
	harness.Within(t, time.Minute, "the connection is cut", func() bool { return proxy.Bytes() > limit })
	proxy.Heal()
	<-counted
	harness.Must(t, source.Close())
}

func TestClosingFreesEveryGoroutine(t *testing.T) {
	o := newTopic(t, 1)
	o.fillLarge(1)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	source := open(t, o.broker.URL, kafka.Options{})
	reader := o.plan(source)()
	batch, err := reader.Next()
	harness.Must(t, err)
	batch.Release()
	harness.Must(t, errors.Join(reader.Close(), source.Close()))
}
