package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"flightgate/cmd/flightgate/internal/output"
	"flightgate/internal/config"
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

type demoCommand struct {
	serverFlags `embed:""`
}

func (d *demoCommand) Run(ctx context.Context, c console) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	return inTemporaryDir(func(dir string) error {
		lake := filepath.Join(dir, "lake")
		rows, err := writeSales(filepath.Join(lake, "sales"))
		if err != nil {
			return fmt.Errorf("cannot write the sample data: %w", err)
		}
		file := config.File{Server: d.over(config.Server{State: filepath.Join(dir, "state")})}
		file.Sources = []config.Source{{Name: "lake", Kind: config.Files, Location: lake}}
		return serveUntilDone(ctx, file, c.logger(zerolog.ErrorLevel), nil, func(_ *instance, at addresses) error {
			c.printf("Made the table sales: %s of Parquet, by year and region, in %s\n\n", output.Count(rows, "row"), lake)
			c.printAddresses(at)
			r := &runner{console: c, format: output.Table}
			return r.withSession(ctx, "grpc://"+at.flight.String(), func() error { return showDemo(ctx, r, at) })
		})
	})
}

func showDemo(ctx context.Context, r *runner, at addresses) error {
	r.printf("\n%s;\n\n", demoQuery)
	if err := r.runOne(ctx, demoQuery); err != nil {
		return err
	}
	read := metrics{}
	if err := r.session.Query(ctx, "EXPLAIN ANALYZE "+demoQuery, read); err != nil {
		return err
	}
	r.printf("\nRead %d of %d files and %d of their %d row groups, %s in all. The rest was pruned.\n",
		read[pushdown.FilesRead], read[pushdown.FilesTotal], read[pushdown.RowGroupsRead],
		read[pushdown.RowGroupsTotal], humanize.Bytes(uint64(read[pushdown.BytesRead])))
	r.printf(demoClients, at.flight, os.Args[0])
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
