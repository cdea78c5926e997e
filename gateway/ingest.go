package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

// maxBatchBytes is what one uploaded batch may grow to when it is decompressed.
const maxBatchBytes = 512 << 20

// rowStream reads an upload's batches one at a time, and checks each. It ends
// without an error only if the client closed the stream in good order.
type rowStream struct {
	*flight.Reader
	data  *upload
	limit *batchLimit
	err   error
}

// batchLimit is the allocator for decoding one batch.
type batchLimit struct {
	memory.GoAllocator
	allocated int
}

func (l *batchLimit) Allocate(size int) []byte { return l.Reallocate(size, nil) }

func (l *batchLimit) Reallocate(size int, old []byte) []byte {
	if l.allocated += min(max(size-len(old), 0), maxBatchBytes+1); l.allocated > maxBatchBytes {
		panic(pushdown.Errorf(pushdown.ResourceExhausted, "a batch may hold at most %d MiB; send smaller ones", maxBatchBytes>>20))
	}
	return l.GoAllocator.Reallocate(size, old)
}

// withRows calls use with an upload's rows, or with nil if it has no columns.
func withRows(data *upload, use func(array.RecordReader) (int64, error)) (int64, error) {
	data.unlimited = true
	limit := &batchLimit{}
	reader, err := flight.NewRecordReader(data, ipc.WithAllocator(limit))
	if errors.Is(err, io.EOF) && data.ended {
		return use(nil)
	} else if err != nil {
		return 0, invalid("cannot read the rows: %v", cmp.Or(data.failure, err))
	}
	defer reader.Release()
	if reader.Schema().NumFields() == 0 {
		return use(nil)
	}
	return use(&rowStream{Reader: reader, data: data, limit: limit})
}

func (s *rowStream) Next() bool {
	s.limit.allocated = 0
	more := s.err == nil && s.Reader.Next()
	switch {
	case s.err != nil:
	case more:
		if err := validate(s.RecordBatch()); err != nil {
			s.err = invalid("a batch is malformed: %v", err)
		}
	case s.data.failure != nil:
		s.err = s.data.failure
	case s.Reader.Err() != nil || !s.data.ended:
		s.err = invalid("cannot read the rows: %v", cmp.Or(s.Reader.Err(), io.ErrUnexpectedEOF))
	}
	return more && s.err == nil
}

func (s *rowStream) Err() error { return s.err }

// write runs a prepared write, whose parameters stream in without a limit.
func (s *service) write(ctx context.Context, client *session.Session, r request, data *upload) (written int64, err error) {
	err = s.run(ctx, client.Principal(), r, func(ctx context.Context, call *limits.Call, parsed parsedRequest) (err error) {
		written, err = writeUpload(call, data, func(parameters array.RecordReader) (int64, error) { return client.Write(ctx, parsed.stmt, parameters) })
		return err
	})
	return written, err
}

func (s *service) ingest(ctx context.Context, client *session.Session, command *pb.CommandStatementIngest, data *upload) (written int64, err error) {
	statement := limits.Statement{Who: client.Principal(), SQL: "INGEST INTO " + pushdown.QuoteName(command.GetTable())}
	err = s.tracker.Start(ctx, statement, hangUp(ctx), guardedWork(func(ctx context.Context, call *limits.Call) error {
		write, err := ingestWrite(ctx, client, command)
		if err != nil {
			return err
		}
		written, err = writeUpload(call, data, func(rows array.RecordReader) (int64, error) {
			if write.Stream = rows; rows == nil {
				return 0, invalid("the stream to ingest has no columns")
			}
			return client.Ingest(ctx, write)
		})
		return err
	}))
	return written, err
}

// writeUpload is withRows as part of a query.
func writeUpload(call *limits.Call, data *upload, write func(array.RecordReader) (int64, error)) (int64, error) {
	data.rest = watchedUpload{data.rest, call}
	rows, err := withRows(data, write)
	if err == nil {
		call.Count(rows, 0)
	}
	return rows, err
}

// partitionOption is the ingest option that names a new table's partition columns.
const partitionOption = "partition_by"

func ingestWrite(ctx context.Context, client *session.Session, command *pb.CommandStatementIngest) (write query.Write, err error) {
	switch {
	case command.GetTemporary():
		return write, pushdown.Errorf(pushdown.Unimplemented, "temporary tables are not supported")
	case len(command.GetTransactionId()) > 0:
		return write, pushdown.Errorf(pushdown.Unimplemented, "transactions are not supported; each ingest commits by itself")
	case command.GetTable() == "":
		return write, invalid("the table to ingest into has no name")
	}
	settings, err := client.Settings(ctx)
	if err != nil {
		return write, err
	}
	place := settings.Place
	if catalog := command.GetCatalog(); catalog != "" && !pushdown.SameName(catalog, place.Catalog) {
		place.Catalog, place.Schema = catalog, ""
	}
	place.Schema = cmp.Or(command.GetSchema(), place.Schema)
	if place, err = client.Catalog().Complete(client.Principal(), place); err != nil {
		return write, err
	}
	write = query.Write{Table: []string{place.Catalog, place.Schema, command.GetTable()}, Options: maps.Clone(command.GetOptions())}
	for column := range strings.FieldsFuncSeq(write.Options[partitionOption], func(r rune) bool { return r == ',' }) {
		write.PartitionBy = append(write.PartitionBy, strings.TrimSpace(column))
	}
	delete(write.Options, partitionOption)

	choices := command.GetTableDefinitionOptions()
	creates := choices.GetIfNotExist() == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE
	switch ifExists := choices.GetIfExists(); {
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND && creates:
		write.Mode, write.IfExists = pushdown.Create, query.AppendInstead
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND:
		write.Mode = pushdown.Append
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE:
		if write.Mode = pushdown.Replace; !creates {
			_, err = client.Catalog().Resolve(ctx, client.Principal(), place, write.Table...)
		}
	case creates:
		write.Mode = pushdown.Create
	default:
		err = invalid("the ingest neither creates the table nor appends to or replaces it")
	}
	return write, err
}
