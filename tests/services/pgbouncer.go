package services

import (
	"fmt"
	"os/exec"
	"syscall"
)

// PgBouncer starts a pooler in transaction mode in front of a PostgreSQL database, with this many
// connections to it, and returns the database's URL through the pooler.
func (d *Database) PgBouncer(poolSize int) string {
	pooler := postgres
	pooler.program, pooler.adminDB, pooler.stopSignal = "pgbouncer", d.Name, syscall.SIGKILL
	pooler.command = func(s *Server) *exec.Cmd { return exec.Command(s.path, s.file("pgbouncer.ini")) }
	pooler.initialize = func(s *Server) error {
		s.password = d.Password
		if err := s.pickPort(); err != nil {
			return err
		}
		if err := s.writeFile("users", fmt.Sprintf("%q %q\n", s.user, s.password)); err != nil {
			return err
		}
		return s.writeFile("pgbouncer.ini", fmt.Sprintf(`[databases]
%s = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = %d
`, d.Name, d.server.port, s.port, poolSize))
	}
	server, err := launch(pooler, false)
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, server.Close()) })
	return server.url(server.address(), d.Name)
}
