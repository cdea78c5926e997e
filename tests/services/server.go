package services

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const patience = time.Minute

// A product is what differs between database servers.
type product struct {
	program    string // the link that `make services` makes
	scheme     string
	user       string
	adminDB    string
	stopSignal syscall.Signal // ends the server and its connections at once
	initialize func(*Server) error
	command    func(*Server) *exec.Cmd
	open       func(s *Server, database string) (*sql.DB, error)
	create     string                               // makes the database %s
	statements string                               // the file that statements are logged to
	ordersAB   string                               // true under a collation that is not bytewise
	ping       func(context.Context, *Server) error // for a server without SQL
	mayBeRoot  bool
}

// A Server is one database server with data of its own.
type Server struct {
	product
	path, dir, port, password string
	logStatements             bool
	leftovers                 []string          // files that it makes outside dir
	settings                  map[string]string // a broker's listeners and the like
	process                   *os.Process
	exited                    chan struct{}
}

// Launch starts an empty "postgres", "mariadb", "s3" or "kafka" server that logs no statements.
func Launch(name string) (*Server, error) {
	p, ok := map[string]product{"postgres": postgres, "mariadb": mariadb, "s3": seaweedfs, "kafka": kafka}[name]
	if !ok {
		return nil, fmt.Errorf("unknown server %q: choose postgres, mariadb, s3 or kafka", name)
	}
	return launch(p, false)
}

func launch(p product, logStatements bool) (_ *Server, err error) {
	s := &Server{product: p, password: rand.Text(), logStatements: logStatements}
	if s.path, err = findProgram(p.program); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "flightgate-"+p.program+"-"); err != nil {
		return nil, err
	}
	for _, step := range []func(*Server) error{(*Server).ownFolder, p.initialize, (*Server).pickPort, (*Server).Start} {
		if err := step(s); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *Server) ownFolder() error { return handOver(s.dir) }

func (s *Server) pickPort() error {
	if s.port != "" {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, s.port, err = net.SplitHostPort(listener.Addr().String())
	return errors.Join(err, listener.Close())
}

func (s *Server) file(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) address() string { return net.JoinHostPort("127.0.0.1", s.port) }

func (s *Server) url(address, database string) string {
	u := url.URL{Scheme: s.scheme, User: url.UserPassword(s.user, s.password), Host: address, Path: "/" + database}
	return u.String()
}

// Start runs a stopped server on its old port and data, and waits until it answers.
func (s *Server) Start() error {
	if s.process != nil {
		return nil
	}
	output, err := os.OpenFile(s.file("server.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	cmd := s.command(s)
	cmd.Stdout, cmd.Stderr = output, output
	s.exited, err = spawn(s.confine(cmd))
	s.process = cmd.Process
	if err := errors.Join(err, output.Close()); err != nil {
		return err
	}
	if err := s.awaitReady(); err != nil {
		log, _ := os.ReadFile(output.Name())
		return fmt.Errorf("%s did not start: %w\n%s", s.program, err, log)
	}
	return nil
}

func (s *Server) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		err := s.answers(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return err
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *Server) answers(ctx context.Context) error {
	if s.ping != nil {
		return s.ping(ctx, s)
	}
	return s.admin(ctx, "SELECT 1")
}

func (s *Server) admin(ctx context.Context, statement string) error {
	db, err := s.open(s, s.adminDB)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

// CreateDatabase makes an empty database whose default collation is not bytewise, and returns its URL.
// On an S3 server it makes a bucket, and on a Kafka broker nothing.
func (s *Server) CreateDatabase(name string) (string, error) {
	if s.scheme == kafka.scheme {
		return "kafka://" + s.address(), nil
	}
	if s.scheme == seaweedfs.scheme {
		return s.bucketURL(name, s.endpoint()), s.createBucket(context.Background(), name)
	}
	return s.url(s.address(), name), s.admin(context.Background(), fmt.Sprintf(s.create, name))
}

// Stop ends the server as a crash would, and keeps its data.
func (s *Server) Stop() error {
	process := s.process
	if process == nil {
		return nil
	}
	s.process = nil
	if err := process.Signal(s.stopSignal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-s.exited:
		return nil
	case <-time.After(patience):
		return errors.Join(fmt.Errorf("%s had to be killed", s.program), process.Kill())
	}
}

// Close stops the server and deletes its data.
func (s *Server) Close() error {
	err := s.Stop()
	for _, path := range append(s.leftovers, s.dir) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}
