package streaming

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/internal/query/plan"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// maxNameBytes keeps a stream's name, escaped, within a file's.
const maxNameBytes = 80

var errShutdown = pushdown.Errorf(pushdown.Unavailable, "the server is shutting down; connect again, and the stream resumes after its last commit")

// Manager runs a state folder's streams. It is safe for concurrent use.
type Manager struct {
	catalog *catalog.Catalog
	queries *query.Service
	folder  *state.Folder
	users   *auth.Authenticator
	log     zerolog.Logger
	// logins is held while an owner's last login is written.
	logins sync.Mutex

	// alive ends when the server starts to drain.
	alive   context.Context
	drain   context.CancelCauseFunc
	working sync.WaitGroup

	mu      sync.Mutex
	streams map[string]*stream // by folded name
	runners map[string]*runner // likewise
}

// New resumes the streams that write into tables. users may be nil.
func New(tables *catalog.Catalog, queries *query.Service, folder *state.Folder, users *auth.Authenticator, log zerolog.Logger) *Manager {
	m := &Manager{catalog: tables, queries: queries, folder: folder, users: users, log: log, streams: map[string]*stream{}, runners: map[string]*runner{}}
	m.alive, m.drain = context.WithCancelCause(context.Background())
	names, err := folder.Streams()
	if err != nil {
		log.Error().Err(err).Msg("cannot list the streams")
	}
	for _, name := range names {
		if d, err := m.define(name); err != nil {
			log.Error().Err(named(name, err)).Msg("cannot resume a stream")
		} else {
			m.schedule(d)
		}
	}
	return m
}

// EndFollows fails every follow, since none would ever let a server drain, and
// stops writing into tables.
func (m *Manager) EndFollows() { m.drain(errShutdown) }

// Close releases every stream. No call may be running.
func (m *Manager) Close() {
	m.mu.Lock()
	m.EndFollows()
	m.mu.Unlock()
	m.working.Wait()
	for _, s := range m.streams {
		s.end(errShutdown)
		s.dir.Unlock()
	}
}

func (m *Manager) dirOf(name string) *state.StreamDir {
	return m.folder.Stream(pushdown.FoldName(name))
}

var errMissing = misused(pushdown.NotFound, "it does not exist; SHOW STREAMS lists the streams")

// define reads a stream's definition, which takes no lock.
func (m *Manager) define(name string) (definition, error) {
	if name == "" || len(name) > maxNameBytes || !m.dirOf(name).Exists() {
		return definition{}, errMissing
	}
	return loadDefinition(m.dirOf(name))
}

func (m *Manager) opened(name string) *stream {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.streams[pushdown.FoldName(name)]
}

func (d definition) checkOwner(who auth.Principal) error {
	if d.Owner.ID() != who.ID() {
		return misused(pushdown.PermissionDenied, "it belongs to another user")
	}
	return nil
}

// mayManage reports whether who may list and drop the stream: its owner, or an
// admin of the table that it reads.
func (m *Manager) mayManage(who auth.Principal, d definition) bool {
	return d.checkOwner(who) == nil || m.catalog.Administers(who, d.Query.Source.Name)
}

func claim(dir *state.StreamDir) error {
	switch err := dir.Lock(); {
	case errors.Is(err, state.ErrLocked):
		return misused(pushdown.FailedPrecondition, "another process is running it; use that one, or stop it first")
	case errors.Is(err, fs.ErrNotExist):
		return errMissing
	default:
		return err
	}
}

// open returns a stream of who's, and claims it for this process if need be.
func (m *Manager) open(who auth.Principal, name string) (*stream, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.streams[pushdown.FoldName(name)]; s != nil {
		return s, s.definition.checkOwner(who) // an owner never changes
	}
	d, err := m.define(name)
	if err == nil {
		err = d.checkOwner(who)
	}
	dir := m.dirOf(name)
	if err == nil {
		err = claim(dir)
	}
	if err != nil {
		return nil, withRemedy(err)
	}
	s := &stream{manager: m, dir: dir, turn: make(chan struct{}, 1), running: make(chan struct{}, 1)}
	if s.definition, err = loadDefinition(dir); err == nil { // again, now that nobody can change it
		s.progress, err = loadProgress(dir)
	}
	if s.health.log = dir.Log(healthLog); err == nil {
		s.health.condition, err = loadCondition(dir)
	}
	if err != nil {
		dir.Unlock()
		return nil, withRemedy(err)
	}
	s.output = tally{s.progress.committed.Batch + 1, map[int64]map[plan.BatchRead]int64{}}
	m.streams[pushdown.FoldName(name)] = s
	return s, s.definition.checkOwner(who)
}

func withRemedy(err error) error {
	if pushdown.CodeOf(err) == pushdown.DataLoss {
		return pushdown.Errorf(pushdown.DataLoss, "%w; restore its folder from a backup, or DROP STREAM to start over", err)
	}
	return err
}

// with does work on a stream of who's, and names the stream in any error.
func (m *Manager) with(who auth.Principal, name string, work func(*stream) error) error {
	s, err := m.open(who, name)
	if err == nil {
		err = s.note(work(s))
	}
	return named(name, err)
}
