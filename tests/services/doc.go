// Package services runs the database, S3 and Kafka servers that tests need, as `make services` installed them.
//
// A server listens on a free port of 127.0.0.1, keeps its data in a temporary folder and asks for a
// password. Tests share one server of each kind, started on first use and stopped by Main:
//
//	func TestMain(m *testing.M) { services.Main(m) }
//
//	db := services.Postgres(t)
//	db.Exec("CREATE TABLE orders (id int)")
//	proxy := db.Proxy() // serve proxy.URL to count bytes or cut connections
package services
