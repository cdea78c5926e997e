package services

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-sql-driver/mysql"
)

var mariadb = product{
	program:    "mariadbd",
	scheme:     "mysql",
	user:       "tester",
	adminDB:    "mysql",
	stopSignal: syscall.SIGKILL,
	initialize: initializeMariaDB,
	command:    mariadbCommand,
	open:       openMariaDB,
	create:     "CREATE DATABASE %s CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci",
	statements: "general.log",
	ordersAB:   "SELECT CONVERT('a' USING utf8mb4) < 'B' AND @@collation_database LIKE '%_ci'",
}

// mariadbScript finds a script that comes with the server. Folder and prefix vary with the version.
func mariadbScript(s *Server, name string) string {
	for _, product := range []string{"mariadb", "mysql"} {
		if found, _ := filepath.Glob(filepath.Join(s.path, "../../share/m*", product+"_"+name)); len(found) > 0 {
			return found[0]
		}
	}
	return name
}

func mariadbBase(s *Server, arguments ...string) *exec.Cmd {
	return exec.Command(s.path, append([]string{"--no-defaults", "--datadir=" + s.dir, "--tmpdir=" + s.dir,
		"--lc-messages-dir=" + filepath.Dir(mariadbScript(s, "system_tables.sql")),
		"--innodb-log-file-size=32M", "--innodb-use-native-aio=0"}, arguments...)...)
}

// initializeMariaDB does without mariadb-install-db, which needs the client programs.
func initializeMariaDB(s *Server) error {
	script := "CREATE DATABASE IF NOT EXISTS mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"
	for _, name := range []string{"system_tables.sql", "performance_tables.sql"} {
		text, err := os.ReadFile(mariadbScript(s, name))
		if err != nil {
			return err
		}
		script += string(text)
	}
	script += fmt.Sprintf("FLUSH PRIVILEGES;\nGRANT ALL ON *.* TO %s@'127.0.0.1' IDENTIFIED BY '%s' WITH GRANT OPTION;\n",
		s.user, s.password)
	cmd := mariadbBase(s, "--bootstrap")
	cmd.Stdin = strings.NewReader(script)
	return s.run(cmd)
}

func mariadbCommand(s *Server) *exec.Cmd {
	return mariadbBase(s, "--bind-address=127.0.0.1", "--port="+s.port, "--socket=socket", "--skip-name-resolve",
		"--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=2", "--max-allowed-packet=256M",
		fmt.Sprintf("--general-log=%t", s.logStatements), "--general-log-file="+s.file(s.statements))
}

func openMariaDB(s *Server, database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr, config.DBName = s.user, s.password, "tcp", s.address(), database
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	config.Params = map[string]string{"time_zone": "'+00:00'"}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
