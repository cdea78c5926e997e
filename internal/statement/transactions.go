package statement

import "slices"

// Begin starts a transaction.
type Begin struct{ ReadOnly bool }

// Commit ends a transaction, and keeps its writes.
type Commit struct{}

// Rollback ends a transaction, and undoes its writes.
type Rollback struct{}

func (Begin) isStatement()    {}
func (Commit) isStatement()   {}
func (Rollback) isStatement() {}

var transactionWords = []string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT"}

func (p *parser) atTransaction() bool { return slices.ContainsFunc(transactionWords, p.current.is) }

func (p *parser) transaction() Statement {
	head := p.advance()
	_ = p.accept("TRANSACTION") || p.accept("WORK")
	switch {
	case head.is("COMMIT"), head.is("END"):
		return p.finish(Commit{}, "COMMIT")
	case head.is("ROLLBACK"), head.is("ABORT"):
		if p.current.is("TO") {
			p.fail(unsupported("savepoints are not supported; write ROLLBACK to undo the whole transaction"))
		}
		return p.finish(Rollback{}, "ROLLBACK")
	}
	begin := Begin{ReadOnly: p.accept("READ", "ONLY")}
	_ = begin.ReadOnly || p.accept("READ", "WRITE")
	return p.finish(begin, "BEGIN [READ ONLY]")
}

// IsBegin reports whether sql starts a transaction.
func IsBegin(sql string) bool {
	parsed, _ := Parse(sql)
	_, is := parsed.(Begin)
	return is
}
