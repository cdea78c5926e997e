package sqlite

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/source"
	"flightgate/pushdown"
)

const schemaName = "main"

// Open returns the source for sqlite:PATH or sqlite:///ABSOLUTE/PATH. It does
// not touch the file, nothing creates it, and only writes change it.
func Open(url string, options jdbc.Options) (pushdown.Source, error) {
	path, err := pathOf(url)
	if err != nil {
		return nil, err
	}
	return source.New(database{path: path}, options)
}

// pathOf takes what follows "sqlite:" literally, unless it is in URL form.
func pathOf(address string) (string, error) {
	scheme, path, _ := strings.Cut(address, ":")
	if rest, ok := strings.CutPrefix(path, "//"); ok {
		if path = rest; strings.Contains(rest, "?") {
			return "", pushdown.Errorf(pushdown.InvalidArgument, "a SQLite URL takes no parameters; write a ? in the file's name as %%3F")
		}
		if unescaped, err := url.PathUnescape(rest); err == nil {
			path = unescaped
		}
	}
	if !strings.EqualFold(scheme, "sqlite") || path == "" || strings.Contains(path, "\x00") {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "name a SQLite file as sqlite:PATH or sqlite:///ABSOLUTE/PATH")
	}
	return filepath.Abs(path)
}

type database struct {
	syntax
	path string
}

func (database) DefaultSchema() string { return schemaName }

func (d database) Connect(context.Context) (dialect.Conn, error) { return connect(d.path) }
