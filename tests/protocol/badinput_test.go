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

	"flightgate/tests/harness"
)

func TestBadStatements(t *testing.T) {
	c := serveLake(t).login(t)
	failsAlone(c, "SELEC 1", codes.InvalidArgument, "syntax error")
	failsAlone(c, "SELECT 'open", codes.InvalidArgument, "unterminated")
	failsAlone(c, "", codes.InvalidArgument, "empty")
	failsAlone(c, "SELECT 1; SELECT 2", codes.InvalidArgument, "statement")
	failsAlone(c, "FROM evnts", codes.NotFound, "lake.main.events")
	failsAlone(c, "FROM wide", codes.NotFound, "faults.main.wide")
	failsAlone(c, "SELECT absent FROM events", codes.InvalidArgument, "absent")
	failsAlone(c, "SELECT name::INT FROM events", codes.InvalidArgument, "INT")
	failsAlone(c, "USE absent", codes.NotFound, "absent")
	failsAlone(c, "SET endpoints = 0", codes.InvalidArgument, "endpoints")
	failsAlone(c, "SET timezone = 'Mars/Olympus'", codes.InvalidArgument, "Mars/Olympus")
	failsAlone(c, "SELECT "+strings.Repeat("é", 50_000), codes.InvalidArgument, "éé")
	failsAlone(c, "SELECT 1"+strings.Repeat(" ", 1<<20), codes.ResourceExhausted, "limit")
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
		"DELETE FROM events":                               codes.PermissionDenied,
		"WITH t AS (SELECT 1) DELETE FROM events":          codes.PermissionDenied,
	} {
		t.Run(sql, func(t *testing.T) {
			failsAlone(s.login(t), paths.Replace(sql), code, "")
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
			c := serve(t, lake, harness.Options{}).Dial(t)
			failsAlone(c, "FROM events", codes.DataLoss, "bad.parquet")
			failsAlone(c, "SELECT count(*) FROM events", codes.DataLoss, "bad.parquet")
			c.Want("SELECT id FROM events WHERE part = 2", "3", "4")
			if columns := tableSchemas(c)["events"].NumFields(); columns != 3 {
				t.Errorf("the listing has %d columns", columns)
			}
		})
	}
}

func TestFileChangedAfterPlanning(t *testing.T) {
	lake := newLake(t)
	c := serve(t, lake, harness.Options{}).Dial(t, asADBC)
	endpoints := c.Endpoints("SELECT id FROM events", 4)
	writeFile(t, filepath.Join(lake, "events/part=1/a.parquet"), parquetOf(t, event{11, "new"}))
	harness.Must(t, os.Remove(filepath.Join(lake, "events/part=2/a.parquet")))
	for i := range 2 {
		_, err := c.Read(endpoints[i].Ticket)
		harness.WantStatus(t, err, codes.FailedPrecondition, fmt.Sprintf("part=%d/a.parquet", i+1))
	}
	got, err := c.Read(endpoints[2].Ticket)
	harness.Must(t, err)
	got.Want(t, "5", "6")
}

func TestTableWithALogIsNotReadAsPlainFiles(t *testing.T) {
	for format, log := range map[string]string{
		"Iceberg": "metadata/v1.metadata.json", "Hudi": ".hoodie/hoodie.properties", "Spark": "_spark_metadata/0",
	} {
		lake := newLake(t)
		writeFile(t, filepath.Join(lake, "events", log), "{}")
		failsAlone(serve(t, lake, harness.Options{}).Dial(t), "FROM events", codes.Unimplemented, format)
	}
}

func TestForgedAndExpiredTickets(t *testing.T) {
	c := serveLake(t).Dial(t)
	ticket := c.Endpoints("FROM events", 1)[0].Ticket.Ticket
	changed := slices.Clone(ticket)
	changed[len(changed)/2] ^= 1
	brief := serve(t, newLake(t), harness.Options{TicketLifetime: time.Millisecond}).Dial(t)
	foreign := brief.Endpoints("FROM events", 1)[0]
	for _, forged := range [][]byte{nil, []byte("\xffmade up"), changed, ticket[:len(ticket)-1], prepare(c, "SELECT 1").Handle(), foreign.Ticket.Ticket} {
		_, err := c.Read(&flight.Ticket{Ticket: forged})
		harness.WantStatus(t, err, codes.InvalidArgument, "ticket is not valid")
	}
	time.Sleep(time.Until(foreign.ExpirationTime.AsTime()))
	_, err := brief.Read(foreign.Ticket)
	harness.WantStatus(t, err, codes.FailedPrecondition, "ticket expired")
}

func TestFaultInASourceFailsOneQuery(t *testing.T) {
	c := serveLake(t).Dial(t)
	for _, head := range []string{"SELECT n", "SELECT n + 1", "SELECT sum(n)"} {
		failsAlone(c, head+" FROM faults.fails", codes.Unavailable, "the disk went away")
		failsAlone(c, head+" FROM faults.panics", codes.Internal, "boom while reading")
		failsAlone(c, head+" FROM faults.unopenable", codes.Internal, "boom on lookup")
	}
}
