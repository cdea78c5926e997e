package transaction

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"flightgate/internal/limits"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// line names a sequence of transactions. One principal's ids never reach another's.
type line struct{ principal, id string }

func (l line) String() string { return l.id + l.principal }

// phase is how far a transaction has come. The values are stored.
type phase uint8

const (
	unrecorded phase = iota
	committed
	rolledBack
	endFailed

	// The others are open, until the client ends them.

	reading
	writing
	committing
	// failed had written nothing by then, so its queries still give the right answers.
	failed
	lost
)

// loss is why a transaction was rolled back unasked. The values are stored.
type loss uint8

const (
	noLoss loss = iota
	byStatement
	byIdling
	byDisconnect
	byClose
	byShutdown
	byReload
	byAbsence
	byForgetting
	bySource
)

var lossTexts = map[loss]string{
	byStatement:  "one of its statements failed",
	byIdling:     "it was idle for too long",
	byDisconnect: "its client's connection ended",
	byClose:      "its session was closed",
	byShutdown:   "its server was shut down",
	byReload:     "a reload replaced its source, or took away the right to write there",
	byAbsence:    "its server has restarted, or a call of it went to another replica",
	byForgetting: "the server's state folder has no record of it",
	bySource:     "its source broke it off",
}

// record is the state of a line's latest transaction.
type record struct {
	Number uint64
	// Holder is that of the [held] which has its writes.
	Holder uint64
	Phase  phase
	Loss   loss
	// BySQL says that BEGIN started it, so it has no id.
	BySQL bool
	// ReadOnly is what BEGIN asked for, and Unwritable is as in its [id].
	ReadOnly, Unwritable bool
	// Immediate names the first change that took effect at once.
	Immediate [80]byte
}

func newNumber() uint64 { return max(rand.Uint64(), 1) }

func (r record) isOpen() bool { return r.Phase >= reading }

// marksToken reports whether the session's token should say that it has this transaction,
// for the sake of a server that has lost the record.
func (r record) marksToken() bool { return r.isOpen() && !r.Unwritable }

func (r record) encode() (value state.RegisterValue) {
	_, _ = binary.Encode(value[:], binary.BigEndian, r) // which has a fixed size
	return value
}

func (r record) in(next phase, cause loss) record {
	r.Phase, r.Loss, r.Holder = next, cause, 0
	return r
}

func (r record) immediate() string {
	return strings.ToValidUTF8(string(bytes.TrimRight(r.Immediate[:], "\x00")), "")
}

func (r record) withImmediate(what string) record {
	if r.Immediate[0] == 0 {
		copy(r.Immediate[:], what)
	}
	return r
}

// aborted says that the transaction is failed or lost, and what follows from that.
func (r record) aborted(sequel string) error {
	if what := r.immediate(); what != "" {
		sequel = fmt.Sprintf("%s (%s took effect at once, and stays)", sequel, what)
	}
	const format = "the transaction was rolled back because %s; %s"
	if r.Loss == byIdling {
		return limits.TransactionIdle.Refuse(format, pushdown.Public(lossTexts[r.Loss]), sequel)
	}
	return pushdown.Errorf(pushdown.Aborted, format, pushdown.Public(lossTexts[r.Loss]), sequel)
}

// refusal returns why the transaction cannot go on with a call, if there is a reason.
func (r record) refusal(intent Intent) error {
	switch {
	case intent == Ends:
	case r.Phase == committing:
		return errUnknownOutcome
	case r.Phase == lost, r.Phase == failed && intent != Reads:
		return r.aborted("end it with ROLLBACK, and run it again")
	}
	return nil
}

var (
	errUnknownOutcome = refuse("the transaction's commit was begun by another server or before a restart, and may or may not have happened; " +
		"end it with ROLLBACK, and look at its tables")
	errEnded   = refuse("the transaction has ended; begin another, and prepare its statements again")
	errOverrun = refuse("another call has just begun, ended or written to the transaction; send a transaction's calls to one server, one at a time")
)

func refuse(text string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition, "%s", pushdown.Public(text))
}

// place is a line as one call found it.
type place struct {
	line line
	// record is what the call goes by. It is presumed if nothing is stored.
	record record
	stored state.RegisterValue
}

func (m *Manager) look(at line) (p place, err error) {
	p.line = at
	if p.stored, err = m.register.Get(at.String()); err != nil {
		return p, pushdown.Errorf(pushdown.Unavailable, "cannot read the state folder's record of transactions: %w", err)
	}
	_, err = binary.Decode(p.stored[:], binary.BigEndian, &p.record)
	return p, err
}

// store takes a line's next step, unless another call has taken one since it was looked at.
func (m *Manager) store(p *place, next record) error {
	swapped, err := m.register.Swap(p.line.String(), p.stored, next.encode(), next.isOpen())
	if swapped {
		p.record, p.stored = next, next.encode()
	} else if err == nil {
		return errOverrun
	}
	if err != nil && pushdown.CodeOf(err) != pushdown.ResourceExhausted {
		return pushdown.Errorf(pushdown.Unavailable, "cannot record the transaction in the state folder: %w", err)
	}
	return err
}

func (p *place) isStored() bool { return p.stored != state.RegisterValue{} }

// presume gives a line without a record this one.
func (p *place) presume(r record) {
	if !p.isStored() {
		p.record = r
	}
}
