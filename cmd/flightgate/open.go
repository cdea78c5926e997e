package main

import (
	"github.com/rs/zerolog"

	"flightgate/fileformat"
	"flightgate/internal/config"
	"flightgate/internal/inference"
	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
	"flightgate/jdbc/sqlite"
	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/remote"
)

// openSource connects to nothing, so a database may be down.
func openSource(source config.Source, findings *inference.Findings, log zerolog.Logger) (pushdown.Source, error) {
	log = log.With().Str("source", source.Name).Logger()
	switch source.Kind {
	case config.Postgres:
		return postgres.Open(source.Location, databaseOptions(source, findings, log))
	case config.MySQL:
		return mysql.Open(source.Location, databaseOptions(source, findings, log))
	case config.SQLite:
		return sqlite.Open("sqlite:"+source.Location, databaseOptions(source, findings, log))
	case config.Remote:
		upstream, tables := source.Upstream, map[string]remote.TableOptions{}
		for name, table := range source.Tables {
			tables[name] = remote.TableOptions{Types: table.Types}
		}
		return remote.Open(source.Location, remote.Options{
			Name: source.Name, Token: upstream.Token, User: upstream.User, Password: source.Password,
			CA: upstream.CA, Dialect: upstream.Dialect, AllowLocations: upstream.AllowLocations, Tables: tables, Findings: findings,
		})
	case config.Kafka:
		return kafka.Open(source.Location, kafkaOptions(source, findings))
	default:
		return fileformat.Open(source.Location, fileformat.Options{
			S3: source.S3, Log: log, Tables: source.FileTables, Findings: findings,
			Refresh: source.Refresh, CacheBytes: int64(source.CacheMiB) << 20, Writable: source.Writable,
		})
	}
}

func databaseOptions(source config.Source, findings *inference.Findings, log zerolog.Logger) jdbc.Options {
	tables := map[string]jdbc.TableOptions{}
	for name, table := range source.Tables {
		tables[name] = jdbc.TableOptions{
			Types:           table.Types,
			PartitionColumn: table.PartitionColumn, Partitions: table.Partitions,
			LowerBound: table.LowerBound, UpperBound: table.UpperBound,
		}
	}
	return jdbc.Options{
		Findings: findings,
		Log:      log, Password: source.Password, Tables: tables,
		MaxConnections: source.MaxConnections, MaxSnapshots: source.MaxSnapshots,
	}
}

func kafkaOptions(source config.Source, findings *inference.Findings) kafka.Options {
	cluster, topics := source.Cluster, map[string]kafka.TopicOptions{}
	for name, topic := range cluster.Topics {
		topics[name] = kafka.TopicOptions{Format: topic.Format, Schema: topic.Schema, Types: topic.Types}
	}
	return kafka.Options{
		Name: source.Name, TLS: cluster.TLS, CA: cluster.CA, Cert: cluster.Cert, Key: cluster.Key,
		SASL: cluster.SASL, User: cluster.User, Password: source.Password, Format: cluster.Format, Topics: topics,
		Findings: findings,
	}
}
