package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	defaultConnections = 8
	defaultSnapshots   = 4
	// metadataLife spares a query's planning and reading a round trip each.
	metadataLife = 2 * time.Second
)

type source struct {
	dialect dialect.Dialect
	options jdbc.Options
	pool    *pool
	leases  leases
	lineage atomic.Pointer[lineage]
	writing chan struct{} // holds a token for each write in progress

	mu     sync.Mutex
	tables map[pushdown.TableName]*table // by the name asked for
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
		if err := checkPartitioning(table); err != nil {
			return nil, fmt.Errorf("table %s: %w", name, err)
		}
	}
	connections := cmp.Or(options.MaxConnections, defaultConnections)
	return &source{
		dialect: d, options: options, tables: map[pushdown.TableName]*table{},
		pool: newPool(d.Connect, connections), writing: make(chan struct{}, connections),
		leases: leases{limit: cmp.Or(options.MaxSnapshots, defaultSnapshots)},
	}, nil
}

func (s *source) DefaultSchema() string { return s.dialect.DefaultSchema() }

func (s *source) Tables(ctx context.Context) (names []pushdown.TableName, err error) {
	err = s.pool.borrow(ctx, func(conn dialect.Conn) (err error) {
		names, err = conn.Tables(ctx)
		return err
	})
	return slices.DeleteFunc(names, isLedger), err
}

func (s *source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	name.Schema = cmp.Or(name.Schema, s.DefaultSchema())
	s.mu.Lock()
	cached, writes := s.tables[name], s.writes
	s.mu.Unlock()
	if cached != nil && cached.isFresh() {
		return cached, nil
	}
	var described *dialect.Table
	if err := s.pool.borrow(ctx, func(conn dialect.Conn) (err error) {
		described, err = describe(ctx, conn, name)
		return err
	}); err != nil {
		return nil, err
	}
	found, err := newTable(s, described)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.tables, func(_ pushdown.TableName, t *table) bool { return !t.isFresh() })
	if s.writes == writes {
		s.tables[name] = found
	}
	return found, nil
}

// describe finds a table by its exact name, or failing that in any case.
func describe(ctx context.Context, conn dialect.Conn, name pushdown.TableName) (*dialect.Table, error) {
	described, err := conn.Describe(ctx, name)
	if err == nil || pushdown.CodeOf(err) != pushdown.NotFound {
		return described, err
	}
	names, err := conn.Tables(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(other pushdown.TableName) bool {
		return !strings.EqualFold(other.Schema, name.Schema) || !strings.EqualFold(other.Table, name.Table)
	})
	switch len(names) {
	case 0:
		return nil, pushdown.Errorf(pushdown.NotFound, "table %s does not exist", spell(name))
	case 1:
		return conn.Describe(ctx, names[0])
	}
	return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s could mean %s or %s; spell it in the same case as one of them",
		spell(name), spell(names[0]), spell(names[1]))
}

func spell(name pushdown.TableName) string { return name.Schema + "." + name.Table }

// forget makes the next query describe a table afresh.
func (s *source) forget(name pushdown.TableName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.tables, func(_ pushdown.TableName, t *table) bool { return t.Name() == name })
}

func (s *source) Close() error {
	s.leases.close()
	err := s.pool.close()
	if closer, ok := s.dialect.(io.Closer); ok {
		err = errors.Join(err, closer.Close())
	}
	return err
}
