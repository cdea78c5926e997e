package main

import (
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/internal/config"
	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
	"flightgate/jdbc/sqlite"
	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/remote"
)

func openSources(sources []config.Source, log zerolog.Logger) ([]catalog.Mount, error) {
	var mounts []catalog.Mount
	for _, source := range sources {
		opened, err := openSource(source, log)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("source %s: %w", source.Name, err), closeSources(mounts))
		}
		mounts = append(mounts, catalog.Mount{Name: source.Name, Source: opened, Writable: source.Writable})
	}
	return mounts, nil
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
	}
	return err
}
