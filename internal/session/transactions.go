package session

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"flightgate/internal/query"
	"flightgate/internal/session/transaction"
	"flightgate/internal/statement"
)

func (s *Session) caller() transaction.Caller {
	caller := transaction.Caller{Who: s.Principal(), Begun: s.begun, Connection: s.client.Connection}
	if IsToken(s.client.Token) {
		caller.Session = s.key.id
	}
	return caller
}

// IntentOf says what running a statement means for its transaction.
func IntentOf(stmt statement.Statement) transaction.Intent {
	switch stmt.(type) {
	case statement.Begin:
		return transaction.Begins
	case statement.Commit, statement.Rollback:
		return transaction.Ends
	}
	if what, _ := immediateChange(stmt); what != "" || statement.IsWrite(stmt) {
		return transaction.Changes
	}
	return transaction.Reads
}

// Enter puts the session in the call's transaction, or outside any, until Leave. No
// statement runs without it. It returns what identifies the uncommitted writes there, or zero.
func (s *Session) Enter(ctx context.Context, claim transaction.Claim, intent transaction.Intent) (uint64, error) {
	part, err := s.manager.Transactions.Enter(ctx, s.caller(), claim, intent)
	if err != nil {
		return 0, err
	}
	s.part = part
	return part.Holder(), nil
}

// Leave lets the transaction's next call in. It may be called again.
func (s *Session) Leave() {
	if s.part != nil {
		s.part.Leave()
		s.begun, s.part = s.part.IsBegun(), nil
	}
}

// queries returns the service that sees the writes of the call's transaction.
func (s *Session) queries() *query.Service {
	if s.part == nil {
		return s.manager.Queries
	}
	return s.part.Queries()
}

// BeginTransaction starts one that calls name by the id that it returns.
func (s *Session) BeginTransaction() (id []byte, err error) {
	id, s.begun, err = s.manager.Transactions.Begin(s.caller())
	return id, err
}

// IngestClaim is that of an ingest with this transaction id. ADBC sends none, even within one.
func (s *Session) IngestClaim(id []byte) transaction.Claim {
	if len(id) == 0 && strings.HasPrefix(s.client.UserAgent, adbcAgent) {
		return transaction.Implied()
	}
	return transaction.Named(id)
}

// Greet is for the call with which ADBC connects. Several connections may have been given one
// login token, but each needs its own session to find its transaction, so it gets a new one
// unless that would lose something.
func (s *Session) Greet() {
	if strings.HasPrefix(s.client.UserAgent, adbcAgent) && s.saved == nil && s.lost == nil && s.manager.Transactions.IsUnused(s.caller()) {
		s.key.id = newID()
	}
}

// EndTransaction ends the call's transaction, and with it its id.
func (s *Session) EndTransaction(ctx context.Context, commit bool) error {
	return s.part.End(ctx, commit, false)
}

// Origin is [transaction.Manager.Origin].
func (s *Session) Origin(claim transaction.Claim) ([]byte, error) {
	return s.manager.Transactions.Origin(s.caller(), claim)
}

// immediateChange names what a statement does to views or streams, if anything, and says whether that may outlast the session.
func immediateChange(stmt statement.Statement) (what string, lasts bool) {
	switch parsed := stmt.(type) {
	case statement.CreateView:
		return "CREATE VIEW " + strings.Join(parsed.Name, "."), !parsed.Temporary
	case statement.DropView:
		return "DROP VIEW " + strings.Join(parsed.Name, "."), true
	case statement.RenameView:
		return "ALTER VIEW " + strings.Join(parsed.Name, "."), true
	case statement.CreateStream:
		return "CREATE STREAM " + parsed.Name, true
	case statement.AlterStream:
		return "ALTER STREAM " + parsed.Name, true
	case statement.DropStream:
		return "DROP STREAM " + parsed.Name, true
	case statement.Call:
		if parsed.Procedure == statement.CommitBatch || parsed.Procedure == statement.RunStream {
			return "CALL " + string(parsed.Procedure), true
		}
	}
	return "", false
}

// partlyDone is the failure of a statement that has changed something all the same.
type partlyDone struct{ error }

func (p partlyDone) Unwrap() error { return p.error }

// atOnce runs a statement that no transaction holds back, and tells the call's of any change.
func (s *Session) atOnce(stmt statement.Statement, run func() (rows, error)) (rows, error) {
	what, lasts := immediateChange(stmt)
	if err := s.part.MayChange(); lasts && err != nil {
		return nil, err
	}
	answer, err := run()
	isIdle := len(answer) == 0 || len(answer[0]) == 2 && answer[0][1].Text() == exists
	if what != "" && (err == nil && !isIdle || errors.As(err, new(partlyDone))) {
		err = cmp.Or(err, s.part.NoteImmediate(what))
	}
	return answer, err
}
