// Package mysql serves the tables and views of a MySQL 8 or MariaDB server.
//
// Each database is a schema. Text is compared as UTF-8 bytes whatever its
// collation, and the zero date is NULL, in rows and in pushed
// work alike.
package mysql
