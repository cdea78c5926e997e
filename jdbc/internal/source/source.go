package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/cache"
	"flightgate/internal/inference"
	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
	"flightgate/pushdown"
)

const (
	defaultConnections = 8
	defaultSnapshots   = 4
	// transactionsPerConnection bounds the open transactions by max_connections.
	transactionsPerConnection = 4
	// metadataLife spares a query's planning and reading a round trip each.
	metadataLife = 2 * time.Second
)

type source struct {
	dialect    dialect.Dialect
	options    jdbc.Options
	pool       *pool.Pool
	statements statements
	lineage    atomic.Pointer[lineage]
	// These hold a token for each statement that writes by itself, and for each longer transaction.
	writing, open chan struct{}
	// within is the transaction whose view of the database this is, if any.
	within *transaction

	findings *inference.Findings
	// sampled says until when a table whose sample was slow is spared another.
	sampled *cache.Cache[string, time.Time]
	// weighed has the verdicts on trees, by their statements.
	weighed *cache.Cache[string, verdict]

	mu     sync.Mutex
	tables map[pushdown.TableName]*table // by the name asked for
	swept  time.Time                     // when tables last lost its stale ones
	writes int                           // counts the times that writes have emptied tables
}

// New checks the options and returns a source. It does not connect.
func New(d dialect.Dialect, options jdbc.Options) (pushdown.Source, error) {
	if options.MaxConnections < 0 {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "max_connections is %d; it must be at least 1", options.MaxConnections)
	}
	if options.MaxSnapshots < 0 {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "max_snapshots is %d; it must be at least 1", options.MaxSnapshots)
	}
	for name, table := range options.Tables {
		_, err := parseTypes(table.Types)
		if err := cmp.Or(err, checkPartitioning(table)); err != nil {
			return nil, fmt.Errorf("table %s: %w", name, err)
		}
	}
	connections := cmp.Or(options.MaxConnections, defaultConnections)
	return &source{
		findings: cmp.Or(options.Findings, inference.NewFindings("")), sampled: cache.New[string, time.Time](4 << 20),
		weighed: cache.New[string, verdict](4 << 20), dialect: d, options: options, tables: map[pushdown.TableName]*table{},
		pool:       pool.New(d, connections, cmp.Or(options.MaxSnapshots, defaultSnapshots)),
		statements: newStatements(d, connections),
		writing:    make(chan struct{}, connections), open: make(chan struct{}, transactionsPerConnection*connections),
	}, nil
}

func (s *source) DefaultSchema() string { return s.dialect.DefaultSchema() }

// borrow asks a connection of the pool for something.
func borrow[T any](ctx context.Context, s *source, ask func(dialect.Conn) (T, error)) (answer T, err error) {
	err = s.pool.Borrow(ctx, func(conn dialect.Conn) (err error) {
		answer, err = ask(conn)
		return err
	})
	return answer, err
}

func (s *source) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	names, err := borrow(ctx, s, func(conn dialect.Conn) ([]pushdown.TableName, error) { return conn.Tables(ctx) })
	return slices.DeleteFunc(names, isBatchTable), err
}

// EmptySchemas implements [pushdown.SchemaLister].
func (s *source) EmptySchemas(ctx context.Context) ([]string, error) {
	return borrow(ctx, s, func(conn dialect.Conn) ([]string, error) { return conn.Schemas(ctx) })
}

func (s *source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	name.Schema = cmp.Or(name.Schema, s.DefaultSchema())
	s.mu.Lock()
	cached, writes := s.tables[name], s.writes
	s.mu.Unlock()
	if cached != nil && cached.isFresh() && !cached.isOutgrown() {
		return cached, nil
	}
	var described *dialect.Table
	var matches []pushdown.TableName
	err := s.pool.Borrow(ctx, func(conn dialect.Conn) (err error) {
		described, matches, err = describe(ctx, conn, name)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(matches) > 1:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s could mean %s or %s; spell it in the same case as one of them",
			spell(name), spell(matches[0]), spell(matches[1]))
	case described == nil:
		return nil, pushdown.Errorf(pushdown.NotFound, "table %s does not exist", spell(name))
	}
	found, err := newTable(ctx, s, described)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.swept) > metadataLife { // not for each table, as a listing describes them all
		maps.DeleteFunc(s.tables, func(_ pushdown.TableName, t *table) bool { return !t.isFresh() })
		s.swept = time.Now()
	}
	if s.writes == writes {
		s.tables[name] = found
	}
	return found, nil
}

// describe finds a table by its exact name, or else the one that matches in any case.
func describe(ctx context.Context, conn dialect.Conn, name pushdown.TableName) (described *dialect.Table, matches []pushdown.TableName, err error) {
	if described, err = conn.Describe(ctx, name); described != nil || err != nil {
		return described, nil, err
	}
	matches, err = conn.Tables(ctx)
	matches = slices.DeleteFunc(matches, func(other pushdown.TableName) bool {
		return !strings.EqualFold(other.Schema, name.Schema) || !strings.EqualFold(other.Table, name.Table)
	})
	if err == nil && len(matches) == 1 {
		described, err = conn.Describe(ctx, matches[0])
	}
	return described, matches, err
}

func spell(name pushdown.TableName) string { return name.Schema + "." + name.Table }

// blame names the table in an error, if there is one.
func blame(name pushdown.TableName, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", spell(name), err)
}

// forget makes the next query describe a table afresh.
func (s *source) forget(name pushdown.TableName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.tables, func(_ pushdown.TableName, t *table) bool { return t.Name() == name })
}

// forgetAll leaves no description, as a write also changes views and partitions.
func (s *source) forgetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tables)
	s.writes++
}

func (s *source) Close() error { return errors.Join(s.pool.Close(), s.statements.pool.Close()) }
