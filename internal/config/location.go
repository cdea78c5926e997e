package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"unicode"

	"flightgate/internal/storage"
)

var schemes = map[string]Kind{
	"postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "mariadb": MySQL, "sqlite": SQLite,
}

const (
	sqliteMagic = "SQLite format 3\x00"
	supported   = "give a path, sqlite:PATH, or an s3://, postgres://, mysql://, mariadb://, kafka:// or grpc:// URL"
)

var errMalformedURL = errors.New("the URL is malformed; write SCHEME://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, " +
	"with any of @ / ? # & % within a part percent-encoded, or give the password with password_file")

// Locate reads a path or a URL. Relative paths start from dir, or from the
// working directory if it is empty. The source has no name yet.
func Locate(location, dir string) (Source, error) {
	scheme, rest, _ := strings.Cut(location, ":")
	scheme = strings.ToLower(scheme)
	source := Source{Kind: schemes[scheme]}
	rest, isURL := strings.CutPrefix(rest, "//")
	var err error
	switch {
	case source.Kind == SQLite && strings.Contains(location, ":"):
		err = source.readSQLite(rest, dir, isURL)
	case !isURL || !IsWord(scheme, "+-."):
		return locatePath(location, dir)
	case scheme == "s3" || scheme == "s3a":
		return locateS3(rest, dir)
	case scheme == "grpc" || scheme == "grpc+tcp" || scheme == "grpc+tls":
		return locateRemote(scheme, rest, dir)
	case scheme == "kafka":
		return locateKafka(rest, dir)
	case source.Kind == "":
		err = fmt.Errorf("%s: URLs are not supported; %s", scheme, supported)
	default:
		err = source.readURL(rest, dir)
	}
	return source, err
}

func locatePath(location, dir string) (Source, error) {
	source := Source{Kind: Files, Location: resolve(location, dir)}
	switch info, err := os.Stat(source.Location); {
	case location == "":
		return source, errors.New("it has no path or URL")
	case err != nil && MayHoldPassword(location):
		return source, errors.New("it is neither a URL nor a path that exists; " + supported)
	case err == nil && info.Mode().IsRegular() && (storage.IsDatabase(info) || isSQLite(source.Location)): // opening a served one would drop its locks
		source.Kind = SQLite
	}
	return source, nil
}

// MayHoldPassword reports whether text looks like any kind of connection string
// with a password, and so should not be shown.
func MayHoldPassword(text string) bool {
	_, afterColon, _ := strings.Cut(text, ":")
	lower := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	return strings.Contains(afterColon, "@") || strings.Contains(lower, "password=") || strings.Contains(lower, "pwd=") ||
		strings.Contains(lower, "secret_access_key=") || strings.Contains(lower, "token=")
}

// IsWord reports whether text has only letters, digits and this punctuation.
func IsWord(text, punctuation string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r)
	})
}

func isSQLite(path string) bool {
	head, _ := readHead(path, len(sqliteMagic)) // the file source reports what cannot be read
	return string(head) == sqliteMagic
}

func readHead(path string, most int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, int64(most)))
}

func (s *Source) readSQLite(rest, dir string, isURL bool) error {
	path, query, _ := strings.Cut(rest, "?")
	if path == "" {
		return errors.New("it has no path; write sqlite:PATH")
	}
	if unescaped, err := url.PathUnescape(path); isURL && err == nil {
		path = unescaped
	}
	s.Location = resolve(path, dir)
	others, err := s.takeParameters(query, dir)
	return cmp.Or(err, s.refuseParameters(strings.Join(others, "&"), dir))
}

// refuseParameters is for a source with no driver to take the parameters that are not the gateway's.
func (s *Source) refuseParameters(query, dir string) error {
	if name, _, found := strings.Cut(query, "="); found {
		return unknown("parameter", name, append(s.options(dir).names(), new(Table).options(s.Kind).names()...))
	}
	return nil
}

// readURL takes the password out of a URL, so that no driver can print it. A
// password with a bare delimiter would spill into the parts that are printed,
// so a URL with signs of that is refused.
func (s *Source) readURL(rest, dir string) error {
	rest, query, _ := strings.Cut(rest, "?")
	hosts, path, _ := strings.Cut(rest, "/")
	user, password := "", ""
	if at := strings.LastIndex(hosts, "@"); at >= 0 {
		user, password, _ = strings.Cut(hosts[:at], ":")
		user, hosts = user+"@", hosts[at+1:]
	}
	var badPassword, badPath error
	s.Password, badPassword = url.PathUnescape(password)
	s.Database, badPath = url.PathUnescape(path)
	if badPassword != nil || badPath != nil || strings.ContainsAny(path, "@#&=") || !areHosts(hosts) {
		return errMalformedURL
	}
	others, err := s.takeParameters(query, dir)
	if s.Location = string(s.Kind) + "://" + user + hosts + "/" + path; len(others) > 0 {
		s.Location += "?" + strings.Join(others, "&")
	}
	return err
}

// areHosts accepts a list of HOST:PORT, where either may be missing.
func areHosts(hosts string) bool {
	for host := range strings.SplitSeq(hosts, ",") {
		if _, afterIPv6, found := strings.Cut(host, "]"); found {
			host = afterIPv6
		}
		name, port, _ := strings.Cut(host, ":")
		if name != "" && !IsWord(name, "-._%") || strings.Trim(port, "0123456789") != "" {
			return false
		}
	}
	return true
}

// takeParameters applies the gateway's own parameters, and returns the others as
// they were written. Each partition_column starts another table's options.
func (s *Source) takeParameters(query, dir string) (others []string, err error) {
	own, tables := s.options(dir), []Table{{}}
	for parameter := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, encoded, found := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(encoded)
		mayHoldAt := name == "user" || own[name] != nil
		if err != nil || !found || !IsWord(name, "_-.") || !mayHoldAt && strings.Contains(encoded, "@") {
			return nil, errMalformedURL
		}
		if key, table, _ := strings.Cut(name, "."); key == "types" {
			if table == "" {
				return nil, errors.New("types in a URL names its table, as in types.orders=price DOUBLE")
			} else if err := s.setTypes(table, value); err != nil {
				return nil, err
			}
			continue
		}
		if name == "partition_column" && tables[len(tables)-1].PartitionColumn != "" {
			tables = append(tables, Table{})
		}
		set := own[name]
		if set == nil {
			set = tables[len(tables)-1].options(s.Kind)[name]
		}
		if set == nil {
			others = append(others, parameter)
		} else if err := set(value); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}
	for _, table := range tables {
		err = cmp.Or(err, s.addQualifiedTable(table))
	}
	return others, err
}

// addQualifiedTable adds options whose partition column is TABLE.COLUMN.
func (s *Source) addQualifiedTable(table Table) error {
	if table == (Table{}) {
		return nil
	}
	column := table.PartitionColumn
	dot := strings.LastIndex(column, ".")
	if dot <= 0 || dot == len(column)-1 {
		return errors.New("table options in a URL need partition_column=TABLE.COLUMN")
	}
	table.PartitionColumn = column[dot+1:]
	return s.addTable(column[:dot], table)
}
