package protocol

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// shop is a lake with the table "t", which has the row 1, and a state folder for its replicas.
type shop struct {
	t          *testing.T
	dir, state string
	// wrap, if set, stands between the next replica and its source.
	wrap func(pushdown.Source) pushdown.Source
}

func newShop(t *testing.T) *shop {
	s := &shop{t: t, dir: newLake(t), state: t.TempDir()}
	writeFile(t, filepath.Join(s.dir, "t/a.parquet"), parquetOf(t, event{1, "a"}))
	return s
}

func (s *shop) replica(locations ...string) *harness.Server {
	var mounts []catalog.Mount
	for _, each := range [][2]string{{"lake", s.dir}, {"other", newLake(s.t)}} {
		source, err := fileformat.Open(each[1], fileformat.Options{Writable: true})
		harness.Must(s.t, err)
		mounts = append(mounts, catalog.Mount{Name: each[0], Source: source, Writable: true})
	}
	if s.wrap != nil {
		mounts[0].Source, s.wrap = s.wrap(mounts[0].Source), nil
	}
	return harness.Serve(s.t, harness.Options{
		Mounts: mounts, StateDir: s.state, DefaultEndpoints: "auto", Locations: locations, Memory: memory.NewCheckedAllocator(memory.NewGoAllocator()),
	})
}

// wantStored checks the ids in t's files, as another engine reads them.
func (s *shop) wantStored(want ...int64) {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.dir, "t", "[^._]*.parquet"))
	harness.Must(s.t, err)
	var got []int64
	for _, file := range files {
		rows, err := parquet.ReadFile[event](file)
		harness.Must(s.t, err)
		for _, row := range rows {
			got = append(got, row.ID)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("the files hold %v, want %v", got, want)
	}
}

// firstToken returns the header of a client that never takes up another token.
func firstToken(c harness.Client) string {
	var headers metadata.MD
	_, err := c.GetCatalogs(c.Ctx, grpc.Header(&headers))
	harness.Must(c.T, err)
	return headers.Get("authorization")[0]
}

func inSession(t *testing.T, s *harness.Server) harness.Client {
	c := s.DialSession(t)
	firstToken(c)
	return c
}

func runAll(c harness.Client, statements ...string) {
	c.T.Helper()
	for _, sql := range statements {
		c.Query(sql)
	}
}

func begin(c harness.Client, writes ...string) *flightsql.Txn {
	c.T.Helper()
	tx, err := c.BeginTransaction(c.Ctx)
	harness.Must(c.T, err)
	for _, sql := range writes {
		c.All(tx.Execute(c.Ctx, sql))
	}
	return tx
}

const (
	ids        = "SELECT id FROM t ORDER BY id"
	insertTwo  = "INSERT INTO t VALUES (2, 'b')"
	insertNine = "INSERT INTO t VALUES (9, 'i')"
)

func TestStatementsOfATransaction(t *testing.T) {
	shop := newShop(t)
	s := shop.replica()
	c, outside := inSession(t, s), s.Dial(t)
	outside.WantFailure("BEGIN", codes.FailedPrecondition, "carried no session")
	c.WantFailure("COMMIT", codes.FailedPrecondition, "no transaction is open")
	c.WantFailure("ROLLBACK", codes.FailedPrecondition, "no transaction is open")

	runAll(c, "BEGIN", insertTwo, "CREATE TABLE fresh.made AS FROM t", "USE fresh", "EXPLAIN FROM made", "USE main")
	c.WantFailure("BEGIN", codes.FailedPrecondition, "already open")
	c.WantFailure("INSERT INTO other.events VALUES (1, 'a', 1)", codes.FailedPrecondition, "cannot write to other too")
	c.WantFailure("INSERT INTO t (nothing) VALUES (1)", codes.InvalidArgument, "nothing")
	c.WantFailure("SELECT name::INT FROM t", codes.InvalidArgument, "convert")
	c.Want(ids, "1", "2")
	c.Want("SELECT table_name FROM information_schema.tables WHERE table_schema = 'fresh'", "made")
	fresh := &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("fresh")}
	c.All(c.GetTables(c.Ctx, fresh)).Want(t, "lake,fresh,made,TABLE")
	c.All(c.GetDBSchemas(c.Ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("fresh")})).Want(t, "lake,fresh")
	outside.All(outside.GetTables(c.Ctx, fresh)).Want(t)
	outside.Want(ids, "1")
	runAll(c, "ROLLBACK")
	c.Want(ids, "1")

	runAll(c, "BEGIN READ ONLY")
	c.WantFailure(insertTwo, codes.FailedPrecondition, "read-only")
	c.WantFailure("CREATE VIEW v AS FROM t", codes.FailedPrecondition, "read-only")
	runAll(c, "COMMIT", "BEGIN", insertTwo)
	shop.wantStored(1)
	runAll(c, "COMMIT", insertNine)
	shop.wantStored(1, 2, 9)
}

func TestWriteThatFailsHalfwayFailsItsTransaction(t *testing.T) {
	shop := newShop(t)
	c := inSession(t, shop.replica())
	const halfway = "INSERT INTO t SELECT i, if(i < 300000, 'a', error('late')) FROM range(400000) r(i)"
	runAll(c, "BEGIN", insertTwo)
	c.WantFailure(halfway, codes.InvalidArgument, "late")
	for _, sql := range []string{ids, insertNine, "COMMIT"} {
		c.WantFailure(sql, codes.Aborted, "one of its statements failed")
	}
	runAll(c, "ROLLBACK", "BEGIN")
	c.WantFailure(halfway, codes.InvalidArgument, "late")
	c.Want(ids, "1") // which is right, as nothing was lost
	c.WantFailure(insertNine, codes.Aborted, "ROLLBACK")
	runAll(c, "ROLLBACK")
	shop.wantStored(1)
}

func TestRollbackNamesWhatStays(t *testing.T) {
	shop := newShop(t)
	c := inSession(t, shop.replica())
	runAll(c, "BEGIN", "DROP VIEW IF EXISTS v", "ROLLBACK", "BEGIN", insertTwo, "CREATE VIEW v AS FROM t")
	c.WantFailure("ROLLBACK", codes.FailedPrecondition, "CREATE VIEW v took effect at once")
	c.Want("SELECT id FROM v", "1")
	runAll(c, "BEGIN", "CREATE VIEW IF NOT EXISTS v AS SELECT 1", "ROLLBACK")
}

func TestRenamingViews(t *testing.T) {
	c := serveLake(t).login(t)
	runAll(c, "CREATE TEMP VIEW a AS SELECT 1", "CREATE TEMP VIEW b AS SELECT 2", "CREATE VIEW lasting AS SELECT 3")
	c.WantFailure("ALTER VIEW a RENAME TO b", codes.AlreadyExists, "b")
	runAll(c, "ALTER VIEW a RENAME TO c", "ALTER VIEW c RENAME TO C", "ALTER VIEW lasting RENAME TO kept", "ALTER VIEW IF EXISTS a RENAME TO d")
	c.Want("FROM b, c, kept", "2,1,3")
	for _, sql := range []string{"FROM a", "FROM lasting", "ALTER VIEW a RENAME TO d"} {
		c.WantFailure(sql, codes.NotFound)
	}
}

func TestReadingTransactionKeepsEndpointsReplicasAndRestarts(t *testing.T) {
	shop := newShop(t)
	a, b := shop.replica(), shop.replica()
	token := firstToken(a.Dial(t))
	onA, onB := a.Dial(t).WithHeader("authorization", token), b.Dial(t).WithHeader("authorization", token)
	runAll(onA, "BEGIN")
	onA.Endpoints("FROM events", 4)
	a.Kill()
	runAll(onB, ids, insertTwo, "ROLLBACK")
	shop.wantStored(1)
}

// A client that keeps its first token and names no id has only the state folder to go by.
func TestWritesAreNeverTakenUpElsewhere(t *testing.T) {
	shop := newShop(t)
	a, b := shop.replica(), shop.replica()
	token := firstToken(a.Dial(t))
	onA, onB := a.Dial(t).WithHeader("authorization", token), b.Dial(t).WithHeader("authorization", token)
	for _, stray := range []string{ids, insertNine} {
		runAll(onA, "BEGIN", insertTwo)
		onB.WantFailure(stray, codes.Aborted, "another replica")
		onA.WantFailure(insertNine, codes.Aborted, "another replica")
		onA.WantFailure("COMMIT", codes.Aborted, "nothing of it was committed")
	}
	runAll(onA, "BEGIN", insertTwo)
	runAll(onB, "ROLLBACK", "BEGIN")
	onA.Want(ids, "1")
	runAll(onA, insertTwo)
	a.Kill()
	onB.WantFailure(insertNine, codes.Aborted, "rolled back")
	_, err := onB.Fetch(onB.GetTables(onB.Ctx, &flightsql.GetTablesOpts{}))
	harness.WantStatus(t, err, codes.Aborted, "rolled back")
	runAll(onB, "ROLLBACK")
	shop.wantStored(1)
}

func TestTransactionWithoutItsRecordIsLost(t *testing.T) {
	shop := newShop(t)
	s := shop.replica()
	bySQL, byID := inSession(t, s), s.Dial(t)
	runAll(bySQL, "BEGIN", insertTwo)
	tx := begin(byID, insertTwo)
	harness.Must(t, os.Remove(filepath.Join(shop.state, "transactions")))
	bySQL.WantFailure(insertNine, codes.Aborted, "no record")
	harness.WantStatus(t, tx.Commit(byID.Ctx), codes.Aborted, "no record")
	runAll(bySQL, "ROLLBACK", insertNine)
	shop.wantStored(1, 9)

	readOnly := serve(t, shop.dir, harness.Options{StateDir: shop.state}).Dial(t)
	tx = begin(readOnly)
	harness.Must(t, os.Remove(filepath.Join(shop.state, "transactions")))
	readOnly.All(tx.Execute(readOnly.Ctx, ids)).Want(t, "1", "9")
	harness.Must(t, tx.Commit(readOnly.Ctx))
}

func TestFullDiskStopsOnlyATransactionsWrites(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	shop := newShop(t)
	harness.Must(t, os.Symlink("/dev/full", filepath.Join(shop.state, "transactions")))
	c := inSession(t, shop.replica())
	c.WantFailure("BEGIN", codes.ResourceExhausted, "state folder is full")
	tx := begin(c, ids)
	_, err := tx.Execute(c.Ctx, insertTwo)
	harness.WantStatus(t, err, codes.ResourceExhausted, "state folder is full")
	harness.Must(t, tx.Commit(c.Ctx))
}

// slowCommits is a source whose commits say that they have begun, and wait to be let go.
type slowCommits struct {
	pushdown.Source
	pushdown.Writable
	pushdown.Transactor
	gate chan struct{}
}

type slowCommit struct {
	pushdown.Transaction
	gate chan struct{}
}

func (s *slowCommits) Begin(ctx context.Context, options pushdown.TransactionOptions) (pushdown.Transaction, error) {
	tx, err := s.Transactor.Begin(ctx, options)
	return slowCommit{tx, s.gate}, err
}

func (s slowCommit) Commit(ctx context.Context) error {
	s.gate <- struct{}{}
	<-s.gate
	return s.Transaction.Commit(ctx)
}

func TestCommitUnderWayIsNotCalledARollback(t *testing.T) {
	shop, gate := newShop(t), make(chan struct{})
	shop.wrap = func(s pushdown.Source) pushdown.Source {
		return &slowCommits{s, s.(pushdown.Writable), s.(pushdown.Transactor), gate}
	}
	a, b := shop.replica(), shop.replica()
	token := firstToken(a.Dial(t))
	onA, onB := a.Dial(t).WithHeader("authorization", token), b.Dial(t).WithHeader("authorization", token)
	runAll(onA, "BEGIN", insertTwo)
	committed := make(chan error)
	go func() {
		_, err := onA.Try("COMMIT")
		committed <- err
	}()
	<-gate
	onB.WantFailure(ids, codes.FailedPrecondition, "may or may not have happened")
	onB.WantFailure("ROLLBACK", codes.FailedPrecondition, "may or may not have happened")
	gate <- struct{}{}
	harness.Must(t, <-committed)
	shop.wantStored(1, 2)
}

func TestTicketGivesTheRowsOfItsMoment(t *testing.T) {
	shop := newShop(t)
	c := inSession(t, shop.replica("grpc://127.0.0.1:1"))
	runAll(c, "CREATE STREAM news AS FROM t", "CALL begin_batch('news')", "BEGIN", "INSERT INTO t SELECT i, 'many' FROM range(2, 200001) r(i)")
	small, large := c.Plan("SELECT count(*), sum(id), max(TIMESTAMPTZ '2024-01-01 00:00:00+00') FROM t"), c.Endpoints("FROM t", 1)[0]
	if len(large.Location) > 0 {
		t.Errorf("a stored result is offered at %v", large.Location)
	}
	c.Endpoints("FROM other.events", 4)
	c.Want("SELECT count(*) FROM read_batch('news', 0) JOIN t USING (id)", "1")
	c.WantFailure("FROM follow('news')", codes.FailedPrecondition, "uncommitted writes")
	runAll(c, "DELETE FROM t WHERE id > 2", "COMMIT")
	c.All(small, nil).Want(t, "200000,20000100000,2024-01-01T00:00:00Z")
	for range 2 {
		readers, err := c.Open(&flight.FlightInfo{Endpoint: []*flight.FlightEndpoint{large}}, nil)
		if rows, failure := harness.Drain(readers...); rows != 200000 || err != nil || failure != nil {
			t.Errorf("got %d rows, %v, %v", rows, err, failure)
		}
	}
	shop.wantStored(1, 2)
}

func TestTransactionIDs(t *testing.T) {
	shop := newShop(t)
	s := shop.replica()
	for _, c := range []harness.Client{s.Dial(t), inSession(t, s)} {
		first, second := begin(c, insertTwo), begin(c, insertNine)
		c.All(first.Execute(c.Ctx, ids)).Want(t, "1", "2")
		c.All(second.Execute(c.Ctx, ids)).Want(t, "1", "9")
		c.Want(ids, "1")
		outside, err := c.Prepare(c.Ctx, ids)
		harness.Must(t, err)
		c.All(outside.Execute(c.Ctx)).Want(t, "1")

		ended := *first
		kept, err := first.Prepare(c.Ctx, insertNine)
		harness.Must(t, err)
		harness.Must(t, first.Rollback(c.Ctx))
		harness.Must(t, second.Rollback(c.Ctx))
		_, err = kept.Execute(c.Ctx)
		harness.WantStatus(t, err, codes.FailedPrecondition, "has ended")
		_, err = ended.Execute(c.Ctx, insertNine)
		harness.WantStatus(t, err, codes.FailedPrecondition, "has ended")
		harness.WantStatus(t, ended.Commit(c.Ctx), codes.FailedPrecondition, "has ended")
	}
	shop.wantStored(1)

	c := s.Dial(t)
	for want, request := range map[string]*pb.ActionEndTransactionRequest{
		"not valid":            {TransactionId: []byte("x"), Action: flightsql.EndTransactionCommit},
		"names no transaction": {Action: flightsql.EndTransactionCommit},
		"neither":              {TransactionId: begin(c).ID()},
	} {
		packed, err := anypb.New(request)
		harness.Must(t, err)
		body, err := proto.Marshal(packed)
		harness.Must(t, err)
		answers, err := c.Flight().DoAction(c.Ctx, &flight.Action{Type: flightsql.EndTransactionActionType, Body: body})
		harness.Must(t, err)
		harness.WantStatus(t, flight.ReadUntilEOF(answers), codes.InvalidArgument, want)
	}
}

func TestDatabaseSQLTransactions(t *testing.T) {
	shop := newShop(t)
	db, err := sql.Open("flightsql", "flightsql://"+string(shop.replica().Address))
	harness.Must(t, err)
	defer func() { harness.Must(t, db.Close()) }()
	db.SetMaxOpenConns(1)
	_, err = db.Exec("BEGIN")
	harness.WantStatus(t, err, codes.FailedPrecondition, "carried no session")
	early, err := db.Prepare(insertNine)
	harness.Must(t, err)
	defer func() { harness.Must(t, early.Close()) }()

	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		tx, err := db.Begin()
		harness.Must(t, err)
		_, err = tx.Exec("INSERT INTO t VALUES (?, ?)", 2, "b")
		harness.Must(t, err)
		var all, above int
		harness.Must(t, tx.QueryRow("SELECT count(*) FROM t").Scan(&all))
		harness.Must(t, tx.QueryRow("SELECT count(*) FROM t WHERE id > ?", 1).Scan(&above))
		if all != 2 || above != 1 {
			t.Errorf("the transaction counts %d and %d rows", all, above)
		}
		if _, err = tx.Stmt(early).Exec(); err == nil || !strings.Contains(err.Error(), "within the transaction") { //nolint:sqlclosecheck // the transaction closes it
			t.Errorf("a statement from before the transaction gave %v", err)
		}
		shop.wantStored(1)
		harness.Must(t, end(tx))
	}
	_, err = early.Exec()
	harness.Must(t, err)
	shop.wantStored(1, 2, 9)
}
