package fileformat

import (
	"cmp"
	"context"
	"errors"

	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/internal/write"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

var _ interface {
	pushdown.Writable
	pushdown.Expirer
	pushdown.BatchRecorder
} = (*Source)(nil)

// BeginWrite implements [pushdown.Writable].
func (s *Source) BeginWrite(ctx context.Context, change pushdown.Write, options pushdown.ReadOptions) (_ pushdown.Writer, err error) {
	defer func() { err = table.Fault(change.Table.Table, err) }()
	at, exists, err := s.locate(ctx, change.Table, change.Mode == pushdown.Create || change.Mode == pushdown.Replace)
	if exists && change.Mode == pushdown.Create {
		return nil, tableformat.ErrExists
	} else if err != nil {
		return nil, err
	}
	target := write.Target{Set: s.set, At: at, Exists: exists, Allow: func(own *tableformat.Manifest, removed []storage.Entry) error {
		return s.checkNeighbours(ctx, at, own, removed)
	}}
	if seen, ok := change.Seen.(served); ok && seen.source == s && seen.Tracker.At.Path == at.Path {
		target.Seen = seen.Table.Table
	}
	writer, err := write.Begin(ctx, target, change, options)
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return creation{writer, s}, nil
	}
	return writer, nil
}

// creation is a write that gives the source a new name.
type creation struct {
	*write.Writer
	source *Source
}

func (c creation) Commit() error {
	defer c.source.names.Expire()
	return c.Writer.Commit()
}

// DropTable implements [pushdown.Writable].
func (s *Source) DropTable(ctx context.Context, name pushdown.TableName, purge bool) (err error) {
	defer func() { err = table.Fault(name.Table, err) }()
	s.names.Expire() // the folder may have become a schema
	at, _, err := s.locate(ctx, name, false)
	if err != nil {
		return err
	}
	base, err := s.set.List(ctx, at, nil)
	if err != nil {
		return err
	}
	committer, err := write.CommitterOf(s.set, base)
	if err != nil {
		return err
	}
	defer s.names.Expire()
	return committer.Drop(ctx, s.set.Describe(at), base, purge, func(removed []storage.Entry) error {
		return s.checkNeighbours(ctx, at, base.Manifest(), removed)
	})
}

// LastBatch implements [pushdown.BatchRecorder]. A missing table holds no batch.
func (s *Source) LastBatch(ctx context.Context, name pushdown.TableName, stream string) (id, rows int64, err error) {
	at, _, err := s.locate(ctx, name, false)
	if id = -1; err == nil {
		id, rows, err = s.plain.LastBatch(ctx, s.set.Describe(at), stream)
	} else if pushdown.CodeOf(err) == pushdown.NotFound {
		err = nil
	}
	return id, rows, table.Fault(name.Table, err)
}

// Expire implements [pushdown.Expirer]. A table that paths define may have the same files.
func (s *Source) Expire(name pushdown.TableName) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	if !s.names.Local {
		s.names.Expire()
	}
	for _, each := range s.set.Trackers.Values() {
		if each.Options.Defines() || lower(each.At.Name) == lower(name) {
			each.Expire()
		}
	}
}

// recoverTables clears up after writers that died. A remote store may be out of
// reach, so start-up does not wait for it.
func (s *Source) recoverTables() {
	work := func(ctx context.Context) {
		found, err := pushdown.Recovering(func() (*directory, error) { return s.readDirectory(ctx) })
		if err = errors.Join(err, s.plain.Recover(ctx, cmp.Or(found, &directory{}).journals)); err != nil && ctx.Err() == nil {
			s.options.Log.Warn().Err(err).Msg("could not clear up after interrupted writes; the next write to each table tries again")
		}
	}
	if s.store.Local() {
		work(context.Background())
	} else {
		_ = s.set.Background.Start(work) // the source is not closed yet
	}
}
