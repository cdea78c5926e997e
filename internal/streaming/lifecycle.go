package streaming

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"

	"flightgate/internal/auth"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/state"
	"flightgate/internal/write"
	"flightgate/pushdown"
)

const (
	maxStreams = 1000
	// maxOwned leaves room for others, where users are told apart.
	maxOwned = 100
)

var errExists = pushdown.Errorf(pushdown.AlreadyExists, "it already exists; DROP STREAM first, which forgets its progress")

// Created describes a new stream.
type Created struct {
	Source plan.TableRef
	// RunsOnce says that it writes into its table only when [Manager.Run] is called.
	RunsOnce bool
}

// Create makes a stream of the request's query. into may name a table for its rows.
func (m *Manager) Create(ctx context.Context, request bind.Request, name string, into []string, given map[string]string) (Created, error) {
	d := definition{
		Version: folderVersion, Name: name, ID: rand.Text(), Owner: request.Principal,
		Into: into, TimeZone: request.Settings.TimeZone, Options: options{Interval: defaultInterval},
	}
	if err := m.create(ctx, request, &d, given); err != nil {
		return Created{}, named(name, err)
	}
	m.schedule(d)
	return Created{d.Query.Source, d.Options.Once}, nil
}

func (m *Manager) create(ctx context.Context, request bind.Request, d *definition, given map[string]string) error {
	switch names, err := m.folder.Streams(); {
	case err != nil:
		return err
	case len(d.Name) > maxNameBytes:
		return invalid("a name may have %d bytes", maxNameBytes)
	case m.dirOf(d.Name).Exists():
		return errExists
	case len(names) >= maxStreams:
		return pushdown.Errorf(pushdown.ResourceExhausted, "there are already %d streams, which is the limit", len(names))
	case len(names) >= maxOwned && !m.catalog.IsAdmin(d.Owner) && m.countOwned(names, d.Owner) >= maxOwned:
		return pushdown.Errorf(pushdown.ResourceExhausted, "a user who is not an admin may have %d streams; drop one first", maxOwned)
	}
	others := maps.Clone(given)
	delete(others, "start")
	delete(others, "source")
	fromLatest, err := parseChoice("start", cmp.Or(given["start"], "earliest"), "earliest", "latest")
	if err = cmp.Or(err, d.set(others)); err != nil {
		return err
	}
	if d.Query, err = m.queries.CheckStream(ctx, request, given["source"]); err != nil {
		return err
	}
	d.Query.Pinned = d.Into != nil
	dir, err := m.folder.StageStream()
	if err != nil {
		return err
	}
	if err = m.fill(ctx, request, dir, d, fromLatest); err == nil {
		m.mu.Lock() // so that no call finds it while it is still locked
		defer m.mu.Unlock()
		if err = dir.Publish(m.dirOf(d.Name)); errors.Is(err, fs.ErrExist) {
			err = errExists
		}
	}
	if err != nil {
		return errors.Join(err, dir.Remove())
	}
	dir.Unlock()
	return nil
}

func (m *Manager) countOwned(names []string, who auth.Principal) (owned int) {
	for _, name := range names {
		if d, err := m.define(name); err == nil && d.checkOwner(who) == nil {
			owned++
		}
	}
	return owned
}

// fill writes a new stream's folder.
func (m *Manager) fill(ctx context.Context, request bind.Request, dir *state.StreamDir, d *definition, fromLatest bool) error {
	if err := dir.Log(sourceLog).Replace(nil); err != nil {
		return err
	}
	first := health{log: dir.Log(healthLog)}
	source, _, err := m.openSource(ctx, request.Principal, *d, pushdown.StreamOptions{Log: dir.Log(sourceLog), OnLoss: first.lose})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // all that it must keep is in its log
	edge := source.Initial
	if fromLatest {
		edge = source.Latest
	}
	start, err := edge(ctx)
	if err != nil {
		return err
	}
	if _, err := source.Cut(ctx, start, start, d.Options.readLimit()); err != nil {
		return err
	}
	if err := source.Commit(ctx, start); err != nil {
		return err
	}
	if d.Into != nil {
		if d.Into, err = write.PrepareSink(ctx, m.queries, request, d.Query, d.Into); err != nil {
			return err
		}
	}
	return errors.Join(startProgress(dir, start), d.save(dir))
}

// Alter changes options. A batch that has begun keeps its input.
func (m *Manager) Alter(ctx context.Context, who auth.Principal, name string, given map[string]string) error {
	var d definition
	others := maps.Clone(given)
	delete(others, "views")
	err := m.with(who, name, func(s *stream) error {
		return s.read(ctx, who, func() error {
			d = s.definition
			err := d.set(others)
			if choice, ok := given["views"]; ok && err == nil {
				d.Query.Views, err = m.presentViews(ctx, who, d, choice)
			}
			if err == nil {
				_, err = s.source.Cut(ctx, s.progress.end(), s.progress.end(), d.Options.readLimit())
			}
			if err != nil {
				return misuse{err}
			}
			if err := d.save(s.dir); err != nil {
				return err
			}
			s.definition.Options, s.definition.Query.Views = d.Options, d.Query.Views
			s.stopFollow(misused(pushdown.Aborted, "its options have changed; follow it again"))
			s.closeSource()
			s.health.set(&s.health.Batch, nil) // the next try tells
			return nil
		})
	})
	if err == nil {
		m.schedule(d)
	}
	return err
}

func (m *Manager) presentViews(ctx context.Context, who auth.Principal, d definition, choice string) ([]string, error) {
	if choice != "accept" {
		return nil, invalid("the option views must be 'accept', not %q", choice)
	}
	now, err := m.queries.CheckStream(ctx, bind.Request{Principal: who, Settings: plan.Settings{Place: d.Query.From}, SQL: d.Query.SQL}, d.Query.Source.String())
	return now.Views, err
}

// Drop forgets a stream and its progress, even if its logs are damaged. The rows
// that it wrote stay.
func (m *Manager) Drop(ctx context.Context, who auth.Principal, name string) error {
	return named(name, m.drop(ctx, who, name))
}

func (m *Manager) drop(ctx context.Context, who auth.Principal, name string) error {
	d, err := m.define(name)
	if err == nil && !m.mayManage(who, d) {
		return d.checkOwner(who)
	} else if err != nil && (pushdown.CodeOf(err) != pushdown.DataLoss || !m.catalog.IsAdmin(who)) {
		return err
	}
	s, err := m.open(d.Owner, name)
	if pushdown.CodeOf(err) == pushdown.DataLoss {
		m.unschedule(name)
		dir := m.dirOf(name)
		if err := claim(dir); err != nil {
			return err
		}
		defer dir.Unlock()
		return dir.Remove()
	} else if err != nil {
		return err
	}
	m.unschedule(name)
	if err = s.remove(ctx); err != nil {
		m.schedule(d)
	}
	return err
}

func (s *stream) remove(ctx context.Context) error {
	release, err := take(ctx, s.running)
	if err != nil {
		return err
	}
	defer release()
	return s.use(ctx, func() error {
		m := s.manager
		m.mu.Lock()
		defer m.mu.Unlock()
		s.end(misused(pushdown.NotFound, "it has been dropped"))
		delete(m.streams, pushdown.FoldName(s.definition.Name))
		defer s.dir.Unlock()
		return s.dir.Remove()
	})
}
