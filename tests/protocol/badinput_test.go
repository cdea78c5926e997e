package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"flightgate/gateway"
)

func TestBadStatements(t *testing.T) {
	c := serveLake(t).login(t)
	c.wantFailure("SELEC 1", codes.InvalidArgument, "syntax error")
	c.wantFailure("SELECT 'open", codes.InvalidArgument, "unterminated")
	c.wantFailure("", codes.InvalidArgument, "empty")
	c.wantFailure("SELECT 1; SELECT 2", codes.InvalidArgument, "statement")
	c.wantFailure("FROM evnts", codes.NotFound, "lake.main.events")
	c.wantFailure("FROM wide", codes.NotFound, "faults.main.wide")
	c.wantFailure("SELECT absent FROM events", codes.InvalidArgument, "absent")
	c.wantFailure("SELECT name::INT FROM events", codes.InvalidArgument, "INT")
	c.wantFailure("USE absent", codes.NotFound, "absent")
	c.wantFailure("SET endpoints = 0", codes.InvalidArgument, "endpoints")
	c.wantFailure("SET timezone = 'Mars/Olympus'", codes.InvalidArgument, "Mars/Olympus")
	c.wantFailure("SELECT "+strings.Repeat("é", 50_000), codes.InvalidArgument, "éé")
	c.wantFailure("SELECT 1"+strings.Repeat(" ", 1<<20), codes.ResourceExhausted, "limit")
}

func TestSQLCannotLeaveItsSources(t *testing.T) {
	outside := t.TempDir()
	secret, target := filepath.Join(outside, "secret.parquet"), filepath.Join(outside, "written")
	writeFile(t, secret, parquetOf(t, event{1, "secret"}))
	s := serveLake(t)
	paths := strings.NewReplacer("SECRET", secret, "TARGET", target, "OUTSIDE", outside)
	for sql, code := range map[string]codes.Code{
		"FROM read_parquet('SECRET')":                      codes.PermissionDenied,
		"SELECT (SELECT content FROM read_blob('SECRET'))": codes.PermissionDenied,
		"DESCRIBE FROM read_parquet('SECRET')":             codes.PermissionDenied,
		"EXPLAIN FROM read_csv('SECRET')":                  codes.PermissionDenied,
		"FROM glob('OUTSIDE/*')":                           codes.PermissionDenied,
		"FROM query('FROM read_text(''SECRET'')')":         codes.PermissionDenied,
		"FROM 'SECRET'":                                    codes.PermissionDenied,
		"COPY events TO 'TARGET'":                          codes.PermissionDenied,
		"EXPLAIN ANALYZE COPY (SELECT 1) TO 'TARGET'":      codes.PermissionDenied,
		"SELECT 1; COPY (SELECT 1) TO 'TARGET'":            codes.PermissionDenied,
		"; COPY (SELECT 1) TO 'TARGET'":                    codes.PermissionDenied,
		"EXPORT DATABASE 'TARGET'":                         codes.PermissionDenied,
		"ATTACH 'TARGET'":                                  codes.PermissionDenied,
		"INSTALL 'TARGET'":                                 codes.PermissionDenied,
		"LOAD 'TARGET'":                                    codes.PermissionDenied,
		"PRAGMA threads = 1":                               codes.PermissionDenied,
		"CALL enable_logging()":                            codes.PermissionDenied,
		"FROM enable_logging()":                            codes.PermissionDenied,
		"FROM duckdb_settings()":                           codes.PermissionDenied,
		"SELECT current_setting('temp_directory')":         codes.PermissionDenied,
		"SET GLOBAL memory_limit = '1TB'":                  codes.PermissionDenied,
		"SET enable_external_access = true":                codes.InvalidArgument,
		"RESET lock_configuration":                         codes.InvalidArgument,
		"CREATE TABLE t AS SELECT 1":                       codes.PermissionDenied,
		"DELETE FROM events":                               codes.Unimplemented,
		"WITH t AS (SELECT 1) DELETE FROM events":          codes.PermissionDenied,
	} {
		t.Run(sql, func(t *testing.T) {
			s.login(t).wantFailure(paths.Replace(sql), code, "")
		})
	}
	if entries, err := os.ReadDir(outside); err != nil || len(entries) != 1 {
		t.Errorf("the outside folder holds %v, %v", entries, err)
	}
}

func TestBadFileFailsOnlyItsPartition(t *testing.T) {
	whole := parquetOf(t, event{9, "i"})
	for name, content := range map[string]string{"truncated": whole[:len(whole)/2], "empty": "", "text": "id,name\n9,and nothing of Parquet\n"} {
		t.Run(name, func(t *testing.T) {
			lake := newLake(t)
			writeFile(t, filepath.Join(lake, "events/part=0/bad.parquet"), content)
			c := serve(t, lake, gateway.Options{}).dial(t)
			c.wantFailure("FROM events", codes.DataLoss, "bad.parquet")
			c.wantFailure("SELECT count(*) FROM events", codes.DataLoss, "bad.parquet")
			c.wantQuery("SELECT id FROM events WHERE part = 2", "3", "4")
			if columns := c.tableSchemas()["events"].NumFields(); columns != 3 {
				t.Errorf("the listing has %d columns", columns)
			}
		})
	}
}

func TestFileChangedAfterPlanning(t *testing.T) {
	lake := newLake(t)
	c := serve(t, lake, gateway.Options{}).dial(t, asADBC)
	endpoints := c.endpoints("SELECT id FROM events", 4)
	writeFile(t, filepath.Join(lake, "events/part=1/a.parquet"), parquetOf(t, event{11, "new"}))
	check(t, os.Remove(filepath.Join(lake, "events/part=2/a.parquet")))
	for i := range 2 {
		_, err := c.read(endpoints[i].Ticket)
		c.wantError(err, codes.FailedPrecondition, fmt.Sprintf("part=%d/a.parquet", i+1))
	}
	got, err := c.read(endpoints[2].Ticket)
	check(t, err)
	c.wantRows(got, "5", "6")
}

func TestTableWithALogIsNotReadAsPlainFiles(t *testing.T) {
	for format, log := range map[string]string{
		"Iceberg": "metadata/v1.metadata.json", "Hudi": ".hoodie/hoodie.properties", "Spark": "_spark_metadata/0",
	} {
		lake := newLake(t)
		writeFile(t, filepath.Join(lake, "events", log), "{}")
		serve(t, lake, gateway.Options{}).dial(t).wantFailure("FROM events", codes.Unimplemented, format)
	}
}

func TestForgedAndExpiredTickets(t *testing.T) {
	c := serveLake(t).dial(t)
	ticket := c.endpoints("FROM events", 1)[0].Ticket.Ticket
	changed := slices.Clone(ticket)
	changed[len(changed)/2] ^= 1
	brief := serve(t, newLake(t), gateway.Options{TicketLifetime: time.Millisecond}).dial(t)
	foreign := brief.endpoints("FROM events", 1)[0]
	for _, forged := range [][]byte{nil, []byte("\xffmade up"), changed, ticket[:len(ticket)-1], c.prepare("SELECT 1").Handle(), foreign.Ticket.Ticket} {
		_, err := c.read(&flight.Ticket{Ticket: forged})
		c.wantError(err, codes.InvalidArgument, "ticket is not valid")
	}
	time.Sleep(time.Until(foreign.ExpirationTime.AsTime()))
	_, err := brief.read(foreign.Ticket)
	c.wantError(err, codes.FailedPrecondition, "ticket expired")
}

func TestFaultInASourceFailsOneQuery(t *testing.T) {
	c := serveLake(t).dial(t)
	for _, head := range []string{"SELECT n", "SELECT n + 1", "SELECT sum(n)"} {
		c.wantFailure(head+" FROM faults.fails", codes.Unavailable, "the disk went away")
		c.wantFailure(head+" FROM faults.panics", codes.Internal, "boom while reading")
		c.wantFailure(head+" FROM faults.unopenable", codes.Internal, "boom on lookup")
	}
}
