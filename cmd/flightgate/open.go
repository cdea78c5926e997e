package main

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/internal/config"
	"flightgate/internal/storage"
	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
	"flightgate/jdbc/sqlite"
	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/remote"
)

// mounted is sources that are open, and the settings that each was opened with.
type mounted struct {
	mounts   []catalog.Mount
	settings []config.Source
}

// openSources takes from kept each source whose settings are the same, with its
// caches and connections. If it fails, it leaves nothing new open.
func openSources(sources []config.Source, kept mounted, log zerolog.Logger) (mounted, error) {
	var all mounted
	defer reserveDatabases(sources)()
	for _, source := range sources {
		mount, found := kept.find(source)
		if !found {
			opened, err := openSource(source, log)
			if err != nil {
				return mounted{}, errors.Join(fmt.Errorf("source %s: %w", source.Name, err), closeSources(all.without(kept)))
			}
			if source.Kind == config.SQLite {
				storage.ReserveDatabase(opened, source.Location)
			}
			mount = catalog.Mount{Name: source.Name, Source: opened, Writable: source.Writable, Address: source.Location}
		}
		all.mounts, all.settings = append(all.mounts, mount), append(all.settings, source)
	}
	return all, nil
}

// reserveDatabases comes first, as a file source may read as it opens, and may come
// before the database in its folder.
func reserveDatabases(sources []config.Source) (release func()) {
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

func (m mounted) find(source config.Source) (catalog.Mount, bool) {
	for i, settings := range m.settings {
		if reflect.DeepEqual(settings, source) {
			return m.mounts[i], true
		}
	}
	return catalog.Mount{}, false
}

// without returns the sources that other does not share.
func (m mounted) without(other mounted) (own []catalog.Mount) {
	for i, settings := range m.settings {
		if _, shared := other.find(settings); !shared {
			own = append(own, m.mounts[i])
		}
	}
	return own
}

// openSource connects to nothing, so a database may be down.
func openSource(source config.Source, log zerolog.Logger) (pushdown.Source, error) {
	log = log.With().Str("source", source.Name).Logger()
	switch source.Kind {
	case config.Postgres:
		return postgres.Open(source.Location, databaseOptions(source, log))
	case config.MySQL:
		return mysql.Open(source.Location, databaseOptions(source, log))
	case config.SQLite:
		return sqlite.Open("sqlite:"+source.Location, databaseOptions(source, log))
	case config.Remote:
		upstream := source.Upstream
		return remote.Open(source.Location, remote.Options{
			Name: source.Name, Token: upstream.Token, User: upstream.User, Password: source.Password,
			CA: upstream.CA, Dialect: upstream.Dialect, AllowLocations: upstream.AllowLocations,
		})
	case config.Kafka:
		return kafka.Open(source.Location, kafkaOptions(source))
	default:
		return fileformat.Open(source.Location, fileformat.Options{
			S3: fileformat.S3Options(source.S3), Log: log, Tables: source.FileTables,
			Refresh: source.Refresh, CacheBytes: int64(source.CacheMiB) << 20, Writable: source.Writable,
		})
	}
}

func databaseOptions(source config.Source, log zerolog.Logger) jdbc.Options {
	tables := map[string]jdbc.TableOptions{}
	for name, table := range source.Tables {
		tables[name] = jdbc.TableOptions{
			PartitionColumn: table.PartitionColumn, Partitions: table.Partitions,
			LowerBound: table.LowerBound, UpperBound: table.UpperBound,
		}
	}
	return jdbc.Options{
		Log: log, Password: source.Password, Tables: tables,
		MaxConnections: source.MaxConnections, MaxSnapshots: source.MaxSnapshots,
	}
}

func kafkaOptions(source config.Source) kafka.Options {
	cluster, topics := source.Cluster, map[string]kafka.TopicOptions{}
	for name, topic := range cluster.Topics {
		topics[name] = kafka.TopicOptions(topic)
	}
	return kafka.Options{
		Name: source.Name, TLS: cluster.TLS, CA: cluster.CA, Cert: cluster.Cert, Key: cluster.Key,
		SASL: cluster.SASL, User: cluster.User, Password: source.Password, Format: cluster.Format, Topics: topics,
	}
}

func closeSources(mounts []catalog.Mount) (err error) {
	for _, mount := range mounts {
		err = errors.Join(err, mount.Source.Close())
		storage.ReleaseDatabase(mount.Source)
	}
	return err
}
