package scan

import (
	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

// consultedBytes is how much of the footers that a plan only consults stays cached, for
// queries of other columns. More would push out those of files that are read.
const consultedBytes = 32 << 20

// release lets go of a footer that the index stands in for, if it is quickly read again.
func (p *planner) release(file tableformat.File, read format.Footer) {
	if p.consulted += read.Size(); p.consulted > consultedBytes && p.index != nil && p.table.Store.Local() {
		p.table.Store.ForgetFooter(file.Object)
	}
}

// openIndex returns one of just the columns that the scan tests, or nil if it reads every file anyway.
func (s *Scan) openIndex() *table.Statistics {
	if s.aggregate == nil && len(s.order) == 0 && s.sample == nil && !s.filtersFiles() {
		return nil
	}
	index := s.table.Statistics()
	if index == nil {
		return nil
	}
	var test func(e *pushdown.Expr)
	test = func(e *pushdown.Expr) {
		if e.Op == pushdown.Column && s.table.isStored(e.Path) {
			index.Test(e.Path, e.Type)
		}
		for i := range e.Args {
			test(&e.Args[i])
		}
	}
	test(&pushdown.Expr{Op: pushdown.And, Args: s.filters})
	for _, key := range s.order {
		test(&key.Expr)
	}
	if s.aggregate != nil {
		for _, measure := range s.aggregate.Measures {
			if measure.Arg != nil {
				test(measure.Arg)
			}
		}
	}
	return index
}

// settlement is the index's word on a file: how many units it has, and which of a window's
// partial rows they give. units is negative if the file needs its footer.
type settlement struct{ units, from, to int }

// askIndex settles the files of which nothing need be read, and returns the others.
func (p *planner) askIndex(files []tableformat.File) (settled []settlement, answers [][]pushdown.Value, others []tableformat.File) {
	if p.index == nil {
		return nil, nil, files
	}
	settled = make([]settlement, len(files))
	for i, file := range files {
		from, isSettled := len(answers), p.index.Find(file)
		f := p.on(file)
		f.units = p.index
		for group := 0; isSettled && group < len(p.index.Units()); group++ {
			if f.wants(group) {
				var row []pushdown.Value
				row, isSettled = f.summarize(group)
				answers = append(answers, row)
			}
		}
		if isSettled {
			settled[i] = settlement{len(p.index.Units()), from, len(answers)}
		} else {
			settled[i].units, answers, others = -1, answers[:from], append(others, file)
		}
	}
	return settled, answers, others
}
