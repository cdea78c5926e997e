package services

import (
	"fmt"
	"os/exec"
	"testing"
)

// MySQL8 is MariaDB on MySQL 8, for where the two differ.
func MySQL8(t testing.TB) *Database { return newDatabase(t, sharedServer(t, mysql8)) }

var mysql8 = func() product {
	p := mariadb
	p.program, p.initialize, p.command = "mysql8", initializeMySQL, mysqlCommand
	return p
}()

func mysqlBase(s *Server, arguments ...string) *exec.Cmd {
	return exec.Command(s.path, append([]string{"--no-defaults", "--datadir=" + s.file("data"), "--tmpdir=" + s.dir,
		"--innodb-redo-log-capacity=32M", "--innodb-use-native-aio=0", "--innodb-flush-log-at-trx-commit=2"}, arguments...)...)
}

func initializeMySQL(s *Server) error {
	if err := s.writeFile("init.sql", fmt.Sprintf(
		"CREATE USER %[1]s@'127.0.0.1' IDENTIFIED BY '%[2]s';\nGRANT ALL ON *.* TO %[1]s@'127.0.0.1' WITH GRANT OPTION;\n",
		s.user, s.password)); err != nil {
		return err
	}
	return s.run(mysqlBase(s, "--initialize", "--init-file="+s.file("init.sql")))
}

func mysqlCommand(s *Server) *exec.Cmd {
	return mysqlBase(s, "--bind-address=127.0.0.1", "--port="+s.port, "--socket=socket", "--mysqlx=OFF", "--skip-name-resolve",
		"--skip-log-bin", fmt.Sprintf("--general-log=%t", s.logStatements), "--general-log-file="+s.file(s.statements))
}
