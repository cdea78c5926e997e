package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var _ pushdown.Writable = (*source)(nil)

// pending is a write that gathers its rows, and touches the database only at
// its commit. By then the query that gave them has ended, so the two never wait
// for each other's locks or connections, and a slow client holds neither.
type pending struct {
	ctx        context.Context
	source     *source
	change     dialect.Change
	partitions *partitions // whose rows are replaced, if not all or none are
	growing    bool        // the rows decide which partitions those are
	spill      spill
	rows       []held
	memory     int64
}

func (s *source) BeginWrite(ctx context.Context, write pushdown.Write, options pushdown.ReadOptions) (pushdown.Writer, error) {
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	write.Table.Schema = cmp.Or(write.Table.Schema, s.DefaultSchema())
	p := &pending{ctx: ctx, source: s, spill: spill{dir: options.SpillDir, schema: write.Schema, allocator: options.Allocator}}
	p.change = dialect.Change{Name: write.Table, Schema: write.Schema, Batches: p.replay, Hurry: s.pool.hurry}
	if write.Batch != nil {
		p.change.Stream, p.change.Batch.ID = write.Batch.Stream, write.Batch.ID
	}
	existing, err := s.target(ctx, write.Table)
	switch creates := write.Mode == pushdown.Create || write.Mode == pushdown.Replace; {
	case creates && (err == nil || pushdown.CodeOf(err) == pushdown.NotFound):
		err = p.define(write, existing)
	case err != nil:
		return nil, err
	default:
		err = p.match(write, existing)
	}
	if err != nil {
		return nil, blame(write.Table, err)
	}
	return p, nil
}

func blame(name pushdown.TableName, err error) error {
	return fmt.Errorf("table %s: %w", spell(name), err)
}

// target describes a table afresh, and refuses a view.
func (s *source) target(ctx context.Context, name pushdown.TableName) (*table, error) {
	if isLedger(name) {
		return nil, pushdown.Errorf(pushdown.PermissionDenied, "%s records which batches of streams are written, and only they change it", dialect.LedgerName)
	}
	s.forgetAll()
	found, err := s.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	t := found.(*table)
	if t.remote.IsView {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s is a view or a foreign table, and only tables can be changed", spell(t.Name()))
	}
	return t, nil
}

// forgetAll leaves no description, as a write also changes views and partitions.
func (s *source) forgetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tables)
	s.writes++
}

func (p *pending) define(write pushdown.Write, existing *table) error {
	switch p.change.Replace = write.Mode == pushdown.Replace; {
	case existing != nil && !p.change.Replace:
		return pushdown.Errorf(pushdown.AlreadyExists, "it already exists")
	case len(write.PartitionBy) > 0:
		return pushdown.Errorf(pushdown.Unimplemented, "PARTITIONED BY is only for file tables; leave it out, or create the table in the database itself")
	case len(write.Options) > 0:
		return pushdown.Errorf(pushdown.InvalidArgument, "a database table takes no options; leave them out, or create the table in the database itself")
	case existing != nil:
		p.change.Name = existing.Name()
	default:
		if err := p.findSchema(); err != nil {
			return err
		}
	}
	for _, field := range write.Schema.Fields() {
		if p.source.dialect.ColumnType(field) == "" {
			return pushdown.Errorf(pushdown.Unimplemented, "column %q: the database has no type for %s; cast it, as to VARCHAR or JSON",
				field.Name, pushdown.TypeName(field))
		}
	}
	return p.source.dialect.CheckName(p.change.Name, write.Schema.Fields())
}

// findSchema spells a new table's schema as the database does.
func (p *pending) findSchema() error {
	names, err := p.source.Tables(p.ctx)
	names, given := append(names, pushdown.TableName{Schema: p.source.DefaultSchema()}), p.change.Name.Schema
	if !slices.ContainsFunc(names, func(name pushdown.TableName) bool { return name.Schema == given }) {
		if at := slices.IndexFunc(names, func(name pushdown.TableName) bool { return strings.EqualFold(name.Schema, given) }); at >= 0 {
			p.change.Name.Schema = names[at].Schema
		}
	}
	return err
}

func (p *pending) match(write pushdown.Write, t *table) (err error) {
	p.change.Name, p.change.Table = t.Name(), t.remote
	for _, field := range write.Schema.Fields() {
		if column := p.change.Column(field.Name); column == nil || !column.Takes(field) {
			return dialect.ErrChanged
		}
	}
	switch p.growing = write.Mode == pushdown.OverwriteWritten; {
	case p.growing:
		p.partitions, err = writtenPartitions(t, write)
	case write.Mode != pushdown.Overwrite:
	case len(write.Where) > 0:
		p.partitions, err = namedPartition(t, write.Where)
	default:
		p.change.Deletes = []string{"1 = 1"}
	}
	return err
}

func (t *table) TakesDigits(column string) bool { return t.column(pushdown.Path{column}).Wide }

func (p *pending) Write(batch arrow.RecordBatch) error {
	p.change.Batch.Rows += batch.NumRows()
	if p.growing {
		if err := p.partitions.addRows(batch); err != nil {
			return blame(p.change.Name, err)
		}
	}
	if p.memory += util.TotalRecordSize(batch); p.memory <= streamMemory {
		batch.Retain()
		p.rows = append(p.rows, held{batch: batch})
		return nil
	}
	start := p.spill.end
	if err := p.spill.append(batch); err != nil {
		return pushdown.Errorf(pushdown.ResourceExhausted, "cannot hold the rows until their commit: %w; free some disk space", err)
	}
	p.rows = append(p.rows, held{place: extent{start, p.spill.end - start}})
	return nil
}

func (p *pending) replay(use func(arrow.RecordBatch) error) error {
	for _, entry := range p.rows {
		if err := p.lend(entry, use); err != nil {
			return err
		}
	}
	return nil
}

func (p *pending) lend(entry held, use func(arrow.RecordBatch) error) (err error) {
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	if entry.batch == nil {
		if entry.batch, err = p.spill.read(entry.place); err != nil {
			return err
		}
		defer entry.batch.Release()
	}
	return use(entry.batch)
}

func (p *pending) Commit() error {
	if p.partitions != nil {
		p.change.Deletes = p.partitions.conditions()
	}
	return p.source.change(p.ctx, p.change.Name, func() error { return p.source.dialect.Apply(p.ctx, p.change) })
}

func (p *pending) Close() error {
	for _, entry := range p.rows {
		if entry.batch != nil {
			entry.batch.Release()
		}
	}
	p.rows = nil
	return p.spill.close()
}

func (s *source) DropTable(ctx context.Context, name pushdown.TableName, _ bool) error {
	t, err := s.target(ctx, name)
	if err != nil {
		return err
	}
	return s.change(ctx, t.Name(), func() error {
		defer s.pool.hurry()()
		return s.dialect.Drop(ctx, t.remote)
	})
}

// change runs one of a bounded number of writes.
func (s *source) change(ctx context.Context, name pushdown.TableName, apply func() error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer s.forgetAll()
	if err := apply(); err != nil {
		return blame(name, err)
	}
	return nil
}

// hurry has reads go on without their consumers, as if a connection were wanted.
func (p *pool) hurry() (done func()) {
	p.addWaiting(1)
	return func() { p.addWaiting(-1) }
}
