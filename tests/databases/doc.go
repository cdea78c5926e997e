// Package databases tests the PostgreSQL, MySQL and SQLite sources through a gateway, against real
// servers and files. `make services` installs the servers.
package databases
