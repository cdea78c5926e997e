package demo

import (
	"context"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"

	"flightgate/cmd/flightgate/internal/client"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/shell"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/pushdown"
)

const demoQuery = `SELECT product, count(*) AS orders, sum(amount) AS revenue
FROM sales
WHERE year = 2025 AND region = 'europe' AND day >= DATE '2025-10-01'
GROUP BY product ORDER BY revenue DESC`

const demoClients = `
From Python, after "pip install adbc-driver-flightsql pyarrow":

from adbc_driver_flightsql import dbapi
connection = dbapi.connect("grpc://%[1]s", autocommit=True)
cursor = connection.cursor()
cursor.execute("SELECT region, count(*) AS orders FROM sales GROUP BY region ORDER BY region")
print(cursor.fetch_arrow_table().to_pylist())
cursor.close(); connection.close()

From a JDBC tool, with the driver org.apache.arrow:flight-sql-jdbc-driver:

jdbc:arrow-flight-sql://%[1]s?useEncryption=false&flightgate-endpoints=auto

From another terminal:

%[2]s query --server grpc://%[1]s

Serving until Ctrl-C, which also removes the sample data.
`

// Show runs the query on the server at a host and port, and says how to connect.
func Show(ctx context.Context, c terminal.Console, address string) error {
	session, err := client.Dial(ctx, "grpc://"+address, client.Access{})
	if err != nil {
		return err
	}
	defer session.Close()
	c.Printf("\n%s;\n\n", demoQuery)
	if err := shell.NewRunner(c, session, output.Table, nil).RunScript(ctx, strings.NewReader(demoQuery), ""); err != nil {
		return err
	}
	read := metrics{}
	if err := session.Query(ctx, "EXPLAIN ANALYZE "+demoQuery, read); err != nil {
		return err
	}
	c.Printf("\nRead %d of %d files and %d of their %d row groups, %s in all. The rest was pruned.\n",
		read[pushdown.FilesRead], read[pushdown.FilesTotal], read[pushdown.RowGroupsRead],
		read[pushdown.RowGroupsTotal], humanize.Bytes(uint64(read[pushdown.BytesRead])))
	c.Printf(demoClients, address, os.Args[0])
	return nil
}

// metrics sums the rows of EXPLAIN ANALYZE: scan, metric, value.
type metrics map[pushdown.Metric]int64

func (metrics) Start(*arrow.Schema) error { return nil }

func (m metrics) Write(batch arrow.RecordBatch) (err error) {
	defer pushdown.Recover(&err)
	for row, value := range batch.Column(2).(*array.Int64).Int64Values() {
		m[pushdown.Metric(strings.Clone(batch.Column(1).ValueStr(row)))] += value
	}
	return nil
}
