package app

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/auth"
	"flightgate/internal/session/transaction"
)

// Request is a statement to run. It holds no settings: those of the moment it runs apply.
type Request struct {
	SQL        string
	ID         string // tells prepared statements apart; empty for others
	Parameters []byte // an Arrow IPC stream of one batch, or empty
	// Transaction is what the call says of its transaction.
	Transaction transaction.Claim
	// Origin is what a prepared statement remembers of that.
	Origin []byte
}

// Handle seals a request as a prepared statement, which the client keeps.
func (a *App) Handle(who auth.Principal, r Request) []byte {
	return a.seals.seal(sealedHandle, who, []byte(r.SQL), []byte(r.ID), r.Parameters, r.Origin)
}

// OpenHandle undoes Handle.
func (a *App) OpenHandle(who auth.Principal, handle []byte) (Request, error) {
	parts, err := a.seals.open(sealedHandle, who, handle)
	if err != nil {
		return Request{}, err
	}
	return Request{SQL: string(parts[0]), ID: string(parts[1]), Parameters: parts[2], Transaction: transaction.Prepared(parts[3]), Origin: parts[3]}, nil
}

func decodeParameters(encoded []byte) (arrow.RecordBatch, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	reader, err := ipc.NewReader(bytes.NewReader(encoded), ipc.WithAllocator(memory.NewGoAllocator()))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	batch, err := reader.Read()
	if err == nil {
		batch.Retain()
	}
	return batch, err
}
