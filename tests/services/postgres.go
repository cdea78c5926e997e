package services

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
)

var postgres = product{
	program:    "postgres",
	scheme:     "postgres",
	user:       "postgres",
	adminDB:    "postgres",
	stopSignal: syscall.SIGQUIT,
	initialize: initializePostgres,
	command:    postgresCommand,
	open: func(s *Server, database string) (*sql.DB, error) {
		return sql.Open("pgx", s.url(s.address(), database))
	},
	create:     "CREATE DATABASE %s",
	statements: "server.log",
	ordersAB:   "SELECT 'a'::text < 'B'",
}

var postgres18 = func() product {
	p := postgres
	p.program = "postgres18"
	return p
}()

func initializePostgres(s *Server) error {
	if err := s.writeFile("password", s.password); err != nil {
		return err
	}
	return s.run(exec.Command(filepath.Join(filepath.Dir(s.path), "initdb"), "--pgdata", s.file("data"),
		"--username", s.user, "--pwfile", s.file("password"), "--auth", "scram-sha-256", "--no-sync",
		"--encoding", "UTF8", "--locale", "C", "--locale-provider", "icu", "--icu-locale", "en-US"))
}

func postgresCommand(s *Server) *exec.Cmd {
	cmd := exec.Command(s.path, "-D", s.file("data"), "-h", "127.0.0.1", "-p", s.port,
		"--unix_socket_directories=", "--fsync=off", "--full_page_writes=off", "--max_wal_size=4GB", "--max_connections=200")
	if s.logStatements {
		cmd.Args = append(cmd.Args, "--log_statement=all", "--log_parameter_max_length=1000")
	}
	return cmd
}
