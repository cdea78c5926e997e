package services

import (
	"database/sql"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	sharedLock sync.Mutex
	shared     = map[string]*Server{}
	databases  atomic.Int64
)

// Main runs the tests, stops the shared servers and exits.
func Main(m *testing.M) {
	code := m.Run()
	for _, server := range shared {
		if err := server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// A Database is one test's own. Its methods fail that test on an error.
type Database struct {
	Name     string
	URL      string // with the password of a user who may do anything
	Password string
	DB       *sql.DB

	t       testing.TB
	server  *Server
	private bool
}

// Postgres makes a database on the shared PostgreSQL server. It sorts text as ICU's en-US does.
func Postgres(t testing.TB) *Database { return newDatabase(t, sharedServer(t, postgres)) }

// Postgres18 is Postgres on version 18.
func Postgres18(t testing.TB) *Database { return newDatabase(t, sharedServer(t, postgres18)) }

// EachPostgres runs a subtest with a database of Postgres, and another with one of Postgres18.
func EachPostgres(t *testing.T, test func(t *testing.T, db *Database)) {
	for _, p := range []product{postgres, postgres18} {
		t.Run(p.program, func(t *testing.T) { test(t, newDatabase(t, sharedServer(t, p))) })
	}
}

// MariaDB makes a database on the shared MariaDB server. It ignores case, accents and trailing spaces.
func MariaDB(t testing.TB) *Database { return newDatabase(t, sharedServer(t, mariadb)) }

// PrivatePostgres is Postgres on a server that the test may stop or reconfigure.
func PrivatePostgres(t testing.TB) *Database { return privateDatabase(t, postgres) }

// PrivateMariaDB is MariaDB on a server that the test may stop or reconfigure.
func PrivateMariaDB(t testing.TB) *Database { return privateDatabase(t, mariadb) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sharedServer(t testing.TB, p product) *Server {
	sharedLock.Lock()
	defer sharedLock.Unlock()
	if shared[p.program] == nil {
		server, err := launch(p, true)
		must(t, err)
		shared[p.program] = server
	}
	return shared[p.program]
}

func privateDatabase(t testing.TB, p product) *Database {
	server, err := launch(p, true)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	d := newDatabase(t, server)
	d.private = true
	return d
}

func newDatabase(t testing.TB, server *Server) *Database {
	d := &Database{Name: fmt.Sprintf("test%d", databases.Add(1)), Password: server.password, t: t, server: server}
	var err error
	d.URL, err = server.CreateDatabase(d.Name)
	must(t, err)
	d.DB, err = server.open(server, d.Name)
	must(t, err)
	t.Cleanup(func() { must(t, d.DB.Close()) })

	var linguistic bool
	must(t, d.DB.QueryRow(server.ordersAB).Scan(&linguistic))
	if !linguistic {
		t.Fatal("the database sorts text bytewise, which would hide faults of pushdown")
	}
	return d
}

// Exec runs a statement. Without arguments it may be several, separated by semicolons.
func (d *Database) Exec(statement string, arguments ...any) {
	d.t.Helper()
	if _, err := d.DB.Exec(statement, arguments...); err != nil {
		d.t.Fatalf("%.300s: %v", statement, err)
	}
}

// Mark returns the present end of the server's statement log.
func (d *Database) Mark() int64 {
	info, err := os.Stat(d.server.file(d.server.statements))
	must(d.t, err)
	return info.Size()
}

// LogSince returns what the server has logged since a mark, for all of its databases.
func (d *Database) LogSince(mark int64) string {
	file, err := os.Open(d.server.file(d.server.statements))
	must(d.t, err)
	defer func() { must(d.t, file.Close()) }()
	text, err := io.ReadAll(io.NewSectionReader(file, mark, math.MaxInt64-mark))
	must(d.t, err)
	return string(text)
}

// Stop ends a private server as a crash would.
func (d *Database) Stop() {
	d.t.Helper()
	if !d.private {
		d.t.Fatal("only a private server may be stopped")
	}
	d.DB.SetMaxIdleConns(0)
	must(d.t, d.server.Stop())
}

// Start brings a stopped server back, with the same port and data.
func (d *Database) Start() {
	d.t.Helper()
	must(d.t, d.server.Start())
}

// Restart is Stop and then Start.
func (d *Database) Restart() {
	d.t.Helper()
	d.Stop()
	d.Start()
}
