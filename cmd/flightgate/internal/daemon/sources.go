package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/internal/config"
	"flightgate/internal/inference"
	"flightgate/internal/state"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Opener opens one source, without connecting to it.
type Opener func(config.Source, *inference.Findings, zerolog.Logger) (pushdown.Source, error)

// Sources are open, and know the settings that each was opened with.
type Sources struct {
	Mounts   []catalog.Mount
	settings []config.Source
	open     Opener
	log      zerolog.Logger
	// findings are by name. They are in memory until a server has a state folder for them.
	findings map[string]*inference.Findings
}

// OpenSources leaves nothing open if it fails.
func OpenSources(settings []config.Source, open Opener, log zerolog.Logger) (Sources, error) {
	return Sources{open: open, log: log, findings: map[string]*inference.Findings{}}.reopen(settings)
}

// reopen keeps each source whose settings are the same, with its caches and
// connections. If it fails, it leaves nothing new open.
func (s Sources) reopen(settings []config.Source) (Sources, error) {
	next := Sources{open: s.open, log: s.log, findings: s.findings}
	defer ReserveDatabases(settings)()
	for _, source := range settings {
		mount, found := s.find(source)
		if !found {
			s.findings[source.Name] = cmp.Or(s.findings[source.Name], inference.NewFindings(""))
			opened, err := s.open(source, s.findings[source.Name], s.log)
			if err != nil {
				return Sources{}, errors.Join(fmt.Errorf("source %s: %w", source.Name, err), next.without(s).Close())
			}
			if source.Kind == config.SQLite {
				storage.ReserveDatabase(opened, source.Location)
			}
			mount = catalog.Mount{Name: source.Name, Source: opened, Writable: source.Writable, RemoteQuery: source.RemoteQuery, Address: source.Location}
		}
		next.Mounts, next.settings = append(next.Mounts, mount), append(next.settings, source)
	}
	return next, nil
}

// keepFindingsIn has them outlive the process, and reach its replicas.
func (s Sources) keepFindingsIn(stateDir string) {
	for name, findings := range s.findings {
		if stateDir != "" {
			findings.KeepIn(state.At(stateDir).FindingsDir(name))
		}
	}
}

// ReserveDatabases keeps file sources from opening SQLite's files, which would drop
// SQLite's locks. It comes before any source opens, as a file source may read at once.
func ReserveDatabases(sources []config.Source) (release func()) {
	for i, source := range sources {
		if source.Kind == config.SQLite {
			storage.ReserveDatabase(&sources[i], source.Location)
		}
	}
	return func() {
		for i := range sources {
			storage.ReleaseDatabase(&sources[i])
		}
	}
}

func (s Sources) find(source config.Source) (catalog.Mount, bool) {
	for i, settings := range s.settings {
		if reflect.DeepEqual(settings, source) {
			return s.Mounts[i], true
		}
	}
	return catalog.Mount{}, false
}

// without returns the sources that other does not share, for closing.
func (s Sources) without(other Sources) (own Sources) {
	for i, settings := range s.settings {
		if _, shared := other.find(settings); !shared {
			own.Mounts = append(own.Mounts, s.Mounts[i])
		}
	}
	return own
}

// Close closes every source.
func (s Sources) Close() (err error) {
	for _, mount := range s.Mounts {
		err = errors.Join(err, mount.Source.Close())
		storage.ReleaseDatabase(mount.Source)
	}
	return err
}

// CheckNames refuses names that clash or are reserved, before anything is opened.
func CheckNames(sources []config.Source) error {
	mounts := make([]catalog.Mount, len(sources))
	for i, source := range sources {
		mounts[i].Name = source.Name
	}
	_, err := catalog.New(mounts...)
	return err
}
