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

// pending is a write that gathers its rows, and unless it is a rewrite touches
// the database only at its commit. By then the query that gave them has ended, so
// the two never wait for each other's locks, and a slow client holds none.
type pending struct {
	ctx    context.Context
	source *source
	intent dialect.Intent
	// table is as the write found it, if it exists. replaces says that it need not.
	table      *table
	replaces   bool
	partitions *partitions // whose rows are replaced, if not all or none are
	growing    bool        // the rows decide which partitions those are
	// deciding are the table's columns by whose values rows stay or go.
	deciding []*dialect.Column

	change dialect.Change
	stream string // whose batch the rows are, if any
	batch  dialect.Batch
	spill  spill
	rows   []held
	memory int64

	// While unwatch is set, tx belongs to the goroutine that it stops.
	tx      dialect.Transaction
	locked  []dialect.Column
	endTurn func()
	unwatch func() error
}

func (s *source) BeginWrite(ctx context.Context, write pushdown.Write, options pushdown.ReadOptions) (pushdown.Writer, error) {
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	write.Table.Schema = cmp.Or(write.Table.Schema, s.DefaultSchema())
	p := &pending{
		ctx: ctx, source: s, intent: dialect.Intent{Name: write.Table, Hurry: s.pool.hurry},
		spill: spill{dir: options.SpillDir, schema: write.Schema, allocator: options.Allocator},
	}
	p.change = dialect.Change{Schema: write.Schema, Exact: write.Batch != nil, Batches: p.replay}
	if write.Batch != nil {
		p.stream, p.batch.ID = write.Batch.Stream, write.Batch.ID
	}
	var err error
	p.table, err = s.target(ctx, write.Table, write.Seen)
	switch creates := write.Mode == pushdown.Create || write.Mode == pushdown.Replace; {
	case creates && (err == nil || pushdown.CodeOf(err) == pushdown.NotFound):
		err = p.define(write)
	case err != nil:
		return nil, err
	default:
		err = p.match(write)
	}
	if err != nil {
		return nil, blame(write.Table, err)
	}
	return p, nil
}

func blame(name pushdown.TableName, err error) error {
	return fmt.Errorf("table %s: %w", spell(name), err)
}

// target refuses a view. It describes the table afresh unless the write has seen it,
// as its rows are then shaped by that description, which the lock will check.
func (s *source) target(ctx context.Context, name pushdown.TableName, seen pushdown.Table) (*table, error) {
	if isLedger(name) {
		return nil, pushdown.Errorf(pushdown.PermissionDenied, "%s records which batches of streams are written, and only they change it", dialect.LedgerName)
	}
	t, ok := seen.(*table)
	if !ok {
		s.forgetAll()
		found, err := s.Table(ctx, name)
		if err != nil {
			return nil, err
		}
		t = found.(*table)
	}
	if part := t.remote.ForeignPart; part != "" {
		return nil, t.blame(pushdown.Errorf(pushdown.FailedPrecondition,
			"its partition or heir %q is a foreign table, which can be neither locked nor checked; "+
				"write to a local partition by its own name, or change the rows in the database itself", part))
	}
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

// Refresh implements [pushdown.Refresher].
func (t *table) Refresh(context.Context) error {
	t.source.forgetAll()
	return nil
}

func (p *pending) define(write pushdown.Write) error {
	switch p.intent.Verb, p.replaces = dialect.Create, write.Mode == pushdown.Replace; {
	case p.table != nil && !p.replaces:
		return pushdown.Errorf(pushdown.AlreadyExists, "it already exists")
	case len(write.PartitionBy) > 0:
		return pushdown.Errorf(pushdown.Unimplemented, "PARTITIONED BY is only for file tables; leave it out, or create the table in the database itself")
	case len(write.Options) > 0:
		return pushdown.Errorf(pushdown.InvalidArgument, "a database table takes no options; leave them out, or create the table in the database itself")
	case p.table != nil:
		p.intent.Name, p.intent.Verb = p.table.Name(), dialect.Replace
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
	return p.source.dialect.CheckName(p.intent.Name, write.Schema.Fields())
}

// keptTypes keeps a table that is replaced from itself from turning its decimals into floats.
func (p *pending) keptTypes() map[string]string {
	if !p.intent.Rewrites {
		return nil
	}
	types := map[string]string{}
	for _, column := range p.table.columns {
		if fields, ok := p.change.Schema.FieldsByName(column.Field.Name); ok && pushdown.TypeName(fields[0]) == pushdown.TypeName(column.Field) {
			types[column.Field.Name] = p.source.dialect.Loss(column).ExactType
		}
	}
	return types
}

// findSchema spells a new table's schema as the database does.
func (p *pending) findSchema() error {
	names, err := p.source.Tables(p.ctx)
	names, given := append(names, pushdown.TableName{Schema: p.source.DefaultSchema()}), p.intent.Name.Schema
	if !slices.ContainsFunc(names, func(name pushdown.TableName) bool { return name.Schema == given }) {
		if at := slices.IndexFunc(names, func(name pushdown.TableName) bool { return strings.EqualFold(name.Schema, given) }); at >= 0 {
			p.intent.Name.Schema = names[at].Schema
		}
	}
	return err
}

func (p *pending) match(write pushdown.Write) (err error) {
	t := p.table
	p.intent.Name, p.change.Table = t.Name(), t.remote
	for _, field := range write.Schema.Fields() {
		if column := p.change.Column(field.Name); column == nil || !column.Takes(field) {
			return dialect.ErrChanged
		}
	}
	switch p.intent.Verb, p.growing = dialect.OverwritePart, write.Mode == pushdown.OverwriteWritten; {
	case p.growing:
		p.partitions, err = writtenPartitions(t, write)
	case write.Mode == pushdown.Append:
		p.intent.Verb = dialect.Append
	case len(write.Where) > 0:
		p.partitions, err = namedPartition(t, write.Where)
	default:
		p.intent.Verb = dialect.Overwrite
	}
	return err
}

func (t *table) TakesDigits(column string) bool { return t.column(pushdown.Path{column}).Wide }

func (p *pending) Write(batch arrow.RecordBatch) error {
	p.batch.Rows += batch.NumRows()
	if p.growing {
		if err := p.partitions.addRows(batch); err != nil {
			return blame(p.intent.Name, err)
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

func (p *pending) Close() error {
	_ = p.stopWatching() // whose error matters only to a commit
	_ = p.end(nil)
	for _, entry := range p.rows {
		if entry.batch != nil {
			entry.batch.Release()
		}
	}
	p.rows = nil
	return p.spill.close()
}

func (s *source) DropTable(ctx context.Context, name pushdown.TableName, _ bool) error {
	t, err := s.target(ctx, name, nil)
	if err != nil {
		return err
	}
	defer s.pool.hurry()()
	p := &pending{ctx: ctx, source: s, table: t, intent: dialect.Intent{Name: t.Name(), Verb: dialect.Drop, Hurry: s.pool.hurry}}
	defer func() { _ = p.Close() }() // it holds no rows
	return p.Commit()
}

// hurry has reads go on without their consumers, as if a connection were wanted.
func (p *pool) hurry() (done func()) {
	p.addWaiting(1)
	return func() { p.addWaiting(-1) }
}
