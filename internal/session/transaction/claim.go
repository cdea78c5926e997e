package transaction

import (
	"crypto/sha256"
	"encoding/binary"
	"sync/atomic"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Caller is what a call shows of its sender.
type Caller struct {
	Who auth.Principal
	// Session is the id in the token that came with the call, or empty.
	Session string
	// Begun says that the token was given while the session had a transaction that may write.
	Begun bool
	// Connection may be nil.
	Connection *Connection
}

func (c Caller) line() line { return line{c.Who.ID(), c.Session} }

// Connection is a client's link to this server. The zero value is open.
type Connection struct {
	closed atomic.Bool
	// latest is the last transaction that was begun here with a line to itself, until it ends.
	latest atomic.Pointer[apart]
}

// apart is a transaction that its caller's session, if there is one, knows nothing of.
type apart struct {
	begunIn line
	id      id
}

func (c *Connection) forget(ended record) {
	if c == nil {
		return
	}
	if latest := c.latest.Load(); latest != nil && latest.id.Number == ended.Number {
		c.latest.CompareAndSwap(latest, nil)
	}
}

// Close rolls back the transactions whose last call came this way.
func (c *Connection) Close() { c.closed.Store(true) }

func (c *Connection) isClosed() bool { return c != nil && c.closed.Load() }

// id is what a client knows a transaction by. It needs no seal: it finds only its
// bearer's own records.
type id struct {
	Owner  [8]byte
	Line   [lineBytes]byte
	Number uint64
	// Unwritable says that it cannot write to tables, so nothing is lost with its record.
	Unwritable bool
}

// lineBytes is the length of a session's id.
const lineBytes = 32

func ownerOf(who auth.Principal) [8]byte {
	sum := sha256.Sum256([]byte(who.ID()))
	return [8]byte(sum[:])
}

func (i id) encode() []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, i) // which has a fixed size
	return encoded
}

func parseID(who auth.Principal, encoded []byte) (i id, _ error) {
	if n, err := binary.Decode(encoded, binary.BigEndian, &i); err != nil || n != len(encoded) {
		return i, pushdown.Errorf(pushdown.InvalidArgument, "the transaction id is not valid; send one that BeginTransaction returned")
	}
	if i.Owner != ownerOf(who) {
		return i, pushdown.Errorf(pushdown.PermissionDenied, "the transaction belongs to another user")
	}
	return i, nil
}

func (i id) presumed() record {
	if i.Unwritable {
		return record{Number: i.Number, Phase: reading, Unwritable: true}
	}
	return record{Number: i.Number, Phase: lost, Loss: byForgetting}
}

// Claim is what a call says of its transaction. The zero value is that of a call that
// has no way to name one, and so belongs to any that its session has open.
type Claim struct {
	kind   claimKind
	id     []byte
	origin origin
}

type claimKind byte

const (
	silent claimKind = iota
	direct
	prepared
)

// Named is the claim of a call that has a transaction id, or could have had one.
// Without it, the call belongs only to a transaction that BEGIN started.
func Named(id []byte) Claim { return Claim{kind: direct, id: id} }

// Implied is the claim of a change whose client leaves its transaction's id out.
func Implied() Claim { return Claim{kind: prepared} }

// origin starts what a prepared statement remembers. Its transaction's id follows, if it had one.
type origin struct {
	// These are the numbers of the latest transactions there, when it was prepared.
	InSession, OnConnection uint64
}

// Prepared is the claim of a prepared statement, from what [Manager.Origin] gave.
func Prepared(remembered []byte) Claim {
	claim := Implied()
	if n, err := binary.Decode(remembered, binary.BigEndian, &claim.origin); err == nil { // an earlier release's handle has none
		claim.id = remembered[n:]
	}
	return claim
}

// Origin returns what a prepared statement must remember of the claim that it was made under.
func (m *Manager) Origin(c Caller, claim Claim) ([]byte, error) {
	own, err := m.inSession(c)
	if err != nil {
		return nil, err
	}
	other, err := m.onConnection(c)
	if err != nil {
		return nil, err
	}
	remembered, err := binary.Append(nil, binary.BigEndian, origin{own.record.Number, other.record.Number})
	return append(remembered, claim.id...), err
}

func (m *Manager) inSession(c Caller) (place, error) {
	if c.Session == "" {
		return place{}, nil
	}
	p, err := m.look(c.line())
	if c.Begun {
		p.presume(record{Phase: lost, Loss: byForgetting, BySQL: true})
	}
	return p, err
}

func (m *Manager) onConnection(c Caller) (place, error) {
	if c.Connection != nil {
		if latest := c.Connection.latest.Load(); latest != nil && latest.begunIn == c.line() {
			p, err := m.look(line{c.Who.ID(), string(latest.id.Line[:])})
			p.presume(latest.id.presumed())
			return p, err
		}
	}
	return place{}, nil
}

// IsUnused reports whether no transaction depends on the caller's keeping its session.
func (m *Manager) IsUnused(c Caller) bool {
	own, err := m.inSession(c)
	other, otherErr := m.onConnection(c)
	return err == nil && otherErr == nil && own.record.Phase == unrecorded && other.record.Phase == unrecorded
}

// find returns the line of the call's transaction and true, or else that of its session.
//
// Flight SQL sends a prepared statement's transaction only when it is prepared, but
// ADBC keeps the statement across commits and changes of autocommit. So one that is
// older than its session's open transaction belongs to that.
func (m *Manager) find(c Caller, claim Claim, intent Intent) (_ place, within bool, err error) {
	var named id
	hasID := len(claim.id) > 0
	if hasID {
		if named, err = parseID(c.Who, claim.id); err != nil {
			return place{}, false, err
		}
		if at := (line{c.Who.ID(), string(named.Line[:])}); claim.kind == direct || at != c.line() {
			p, err := m.look(at)
			if p.presume(named.presumed()); err != nil || p.record.isOpen() && p.record.Number == named.Number {
				return p, true, err
			} else if claim.kind == direct || intent != Reads {
				return p, false, errEnded
			}
		}
	}
	p, err := m.inSession(c)
	if err != nil {
		return p, false, err
	} else if hasID && string(named.Line[:]) == c.Session && !p.isStored() {
		p.record = named.presumed()
	}
	r := p.record
	if claim.kind == prepared && (!r.isOpen() || !r.BySQL && r.Number != named.Number) {
		if err := m.refuseStray(c, claim, intent); err != nil {
			return p, false, err
		}
	}
	follows := claim.kind == prepared && (hasID || claim.origin.InSession != r.Number)
	switch {
	case r.isOpen() && (r.BySQL || follows || claim.kind == silent || intent == Begins || intent == Ends):
		return p, true, nil
	case follows && intent != Reads && !r.BySQL && (r.Phase == endFailed || r.Phase == rolledBack && hasID):
		return p, false, errEnded // ADBC begins no other after an end that failed
	}
	return p, false, nil
}

// refuseStray is for a call that may be meant for a transaction which neither its id nor its
// session leads to: Tx.Stmt of Go's database/sql, or ADBC's ingest on a full disk. Its
// connection alone does not prove that it is, since a proxy may put several clients on one.
func (m *Manager) refuseStray(c Caller, claim Claim, intent Intent) error {
	p, err := m.onConnection(c)
	if r := p.record; err == nil && r.isOpen() && r.Number != claim.origin.OnConnection && (intent != Reads || r.Phase != reading) {
		if r.Unwritable {
			return errUnwritable
		}
		return refuse("neither the call nor its session names this connection's open transaction, so it would run outside that; " +
			"prepare the statement again within the transaction, or give the connection a session of its own")
	}
	return err
}
