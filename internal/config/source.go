package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Kind says what reads a source.
type Kind string

// The kinds of source.
const (
	Files    Kind = "files"
	Postgres Kind = "postgres"
	MySQL    Kind = "mysql"
	SQLite   Kind = "sqlite"
	Remote   Kind = "remote"
	Kafka    Kind = "kafka"
)

// Source is where a catalog's tables are, and how to read them.
type Source struct {
	Name string
	Kind Kind
	// Location is a path for local Files and SQLite. Otherwise it is a URL, without
	// its password and the parameters that are the gateway's own.
	Location string
	// Database is the one that a URL names, if any.
	Database       string
	Password       string
	MaxConnections int
	MaxSnapshots   int
	Writable       bool
	RemoteQuery    bool
	S3             storage.S3Options
	Upstream       Upstream
	Cluster        Cluster
	// Refresh is how long a listing of files is trusted; negative for never.
	Refresh  time.Duration
	CacheMiB int
	// Tables is keyed by table or by schema.table.
	Tables map[string]Table
	// FileTables takes the place of Tables for Files.
	FileTables map[string]map[string]string
}

// Table holds one table's options.
type Table struct {
	PartitionColumn, LowerBound, UpperBound string
	Partitions                              int
	// Types declares the types of some columns.
	Types string
}

const (
	maxConnections = 1000
	maxPartitions  = 10_000
)

// options lists what a source of this kind takes. Paths are relative to dir.
func (s *Source) options(dir string) options {
	all := options{"writable": flag(&s.Writable)}
	if s.Kind == Files {
		all["refresh"], all["cache_mib"] = s.setRefresh, count(&s.CacheMiB, maxCacheMiB)
	} else if s.Kind != Remote && s.Kind != Kafka {
		all["max_connections"] = count(&s.MaxConnections, maxConnections)
	}
	if s.Kind != Files && s.Kind != Kafka {
		all["remote_query"] = flag(&s.RemoteQuery)
	}
	if strings.HasPrefix(s.Location, s3Scheme) {
		addS3Options(&s.S3, all, dir)
	}
	if s.Kind == Remote {
		s.Upstream.addOptions(all, dir)
	}
	if s.Kind == Kafka {
		s.Cluster.addOptions(all, dir)
	}
	if s.Kind == Postgres {
		all["max_snapshots"] = count(&s.MaxSnapshots, maxConnections)
	}
	if s.Kind == Postgres || s.Kind == MySQL || s.Kind == Remote || s.Kind == Kafka {
		all["password"], all["password_file"] = text(&s.Password), fileContent(&s.Password, dir)
	}
	return all
}

// options lists what a table takes in a source of this kind, besides types.
func (t *Table) options(kind Kind) options {
	if kind == Files || kind == Remote || kind == Kafka {
		return nil
	}
	return options{
		"partition_column": text(&t.PartitionColumn),
		"lower_bound":      text(&t.LowerBound),
		"upper_bound":      text(&t.UpperBound),
		"num_partitions":   count(&t.Partitions, maxPartitions),
	}
}

func (s *Source) addTable(name string, table Table) error {
	if table.PartitionColumn == "" && table != (Table{}) {
		return errors.New("lower_bound, upper_bound and num_partitions need a partition_column")
	}
	if table.Types = s.Tables[name].Types; s.Tables[name].PartitionColumn != "" && table.PartitionColumn == "" {
		return nil
	} else if s.Tables[name].PartitionColumn != "" {
		return fmt.Errorf("the table %q has options twice", name)
	}
	put(&s.Tables, name, table)
	return nil
}

// setTypes declares some of a table's columns, in a source of any kind.
func (s *Source) setTypes(name, columns string) error {
	table, topic, file := s.Tables[name], s.Cluster.Topics[name], s.FileTables[name]
	if table.Types+topic.Types+file["types"] != "" {
		return fmt.Errorf("the table %q has types twice", name)
	}
	if _, err := pushdown.ParseColumns(columns); err != nil { // whose error would repeat the value
		return errors.New(`types must list columns and their types, as in "price DECIMAL(9,2), id VARCHAR"`)
	}
	switch table.Types, topic.Types = columns, columns; s.Kind {
	case Files:
		put(&file, "types", columns)
		put(&s.FileTables, name, file)
	case Kafka:
		put(&s.Cluster.Topics, name, topic)
	default:
		put(&s.Tables, name, table)
	}
	return nil
}

// readSecret drops the line end that editors and echo add.
func readSecret(path string) (string, error) {
	content, err := readSmallFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // the path may be the password itself
	}
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	secret := strings.TrimRight(string(content), "\r\n")
	if secret == "" {
		return "", errors.New("names an empty file")
	}
	return secret, nil
}

// resolve also expands "~/", as not every shell does after "NAME=".
func resolve(path, dir string) string {
	rest, inHome := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); inHome && err == nil {
		return filepath.Join(home, rest)
	}
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
