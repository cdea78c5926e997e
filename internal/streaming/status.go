package streaming

import (
	"context"
	"slices"
	"strings"
	"time"

	"flightgate/internal/auth"
	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// backlogWithin keeps a source that is down from delaying the list much.
const backlogWithin = 3 * time.Second

// Status is a row of SHOW STREAMS. A negative number is not known.
type Status struct {
	Name, Source, Sink, State, Owner, SQL, LastError string
	// LastBatch is the last one committed, and Rows is the output up to it.
	LastBatch, Rows int64
	// Backlog counts the files or records after it.
	Backlog int64
	// Skipped counts those that on_data_loss passed over.
	Skipped int64
	// Warnings tell of input that is not in the backlog, such as files with a backup's name.
	Warnings []string
	// FailingSince is zero unless the state is failing.
	FailingSince time.Time
}

// List describes the streams that who may manage.
func (m *Manager) List(ctx context.Context, who auth.Principal) ([]*Status, error) {
	names, err := m.folder.Streams()
	if err != nil {
		return nil, err
	}
	all, err := parallel.Map(ctx, 8, names, func(name string) (*Status, error) { return m.status(ctx, who, name), nil })
	return slices.DeleteFunc(all, func(status *Status) bool { return status == nil }), err
}

// status is nil for a stream that is gone, or that who may not manage.
func (m *Manager) status(ctx context.Context, who auth.Principal, name string) *Status {
	status := &Status{Name: name, State: "damaged", LastBatch: -1, Rows: -1, Backlog: -1, Skipped: -1}
	d, err := m.define(name)
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound, err == nil && !m.mayManage(who, d), err != nil && !m.catalog.IsAdmin(who):
		return nil
	case err != nil:
		status.LastError = withRemedy(err).Error()
		return status
	}
	status.Name, status.Source, status.Sink = d.Name, d.Query.Source.String(), strings.Join(d.Into, ".")
	status.Owner, status.SQL = d.Owner.Name, d.Query.SQL
	s, err := m.open(d.Owner, name)
	if err == nil {
		reader := who
		if d.checkOwner(who) != nil {
			reader = d.Owner
			if last, err := m.lastLogin(d.Owner); err == nil {
				reader = last.Who
			}
		}
		s.describe(ctx, reader, status)
	} else if logged, unread := loadProgress(m.dirOf(name)); unread == nil && pushdown.CodeOf(err) == pushdown.FailedPrecondition {
		status.State, status.LastBatch, status.Rows = "in another process", logged.committed.Batch, logged.committed.Rows
		if known, err := loadCondition(m.dirOf(name)); err == nil {
			known.describe(status)
		}
	} else {
		status.LastError = err.Error()
	}
	if d.checkOwner(who) != nil && !m.catalog.IsAdmin(who) { // these may tell of other tables
		status.Sink, status.SQL, status.LastError, status.Warnings = "", "", "", nil
	}
	return status
}

func (s *stream) describe(ctx context.Context, reader auth.Principal, status *Status) {
	ctx, cancel := context.WithTimeout(ctx, backlogWithin)
	defer cancel()
	status.State = "waiting for its source"
	_ = s.use(ctx, func() error { // a stream that is too busy to answer keeps that state
		status.LastBatch, status.Rows, status.State = s.progress.committed.Batch, s.progress.committed.Rows, s.state()
		return nil
	})
	_ = s.note(s.read(ctx, reader, func() error {
		latest, err := s.latest(ctx)
		if err == nil {
			status.LastBatch, status.Rows, status.Backlog = s.progress.committed.Batch, s.progress.committed.Rows, s.between(s.progress.done(), latest)
		}
		if source, ok := s.source.(pushdown.Warner); ok && !s.isRestricted(reader) {
			status.Warnings = source.Warnings()
		}
		return err
	}))
	s.health.describe(status)
}

// isRestricted says that who must not learn file names, which may hold a partition's value.
func (s *stream) isRestricted(who auth.Principal) bool {
	source := s.definition.Query.Source
	restriction, err := s.manager.catalog.Recheck(who, source.Name, source.Definition != nil)
	return err != nil || restriction != nil || s.restriction != nil
}

func (s *stream) state() string {
	switch {
	case s.follow != nil:
		return "followed"
	case s.definition.Into != nil && !s.definition.Options.Once || len(s.running) > 0:
		return "running"
	case s.progress.uncommitted() > 0:
		return "awaiting a commit"
	}
	return "idle"
}
