package planner

import (
	"context"
	"slices"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// smallSide is a join's input whose keys could narrow other scans. Which sides are
// worth running first is decided once sizes are known.
type smallSide struct {
	plan.SmallSide
	stage *stage // nil for a subquery
	// isSelective says that it is likely to have only some of its table's keys.
	isSelective bool
}

// sideFinder notes every comparison through which one table could narrow another.
type sideFinder struct {
	ctx   context.Context
	query *bind.Query
	sides map[*logical.Node]*smallSide
	order []*logical.Node
}

// printRemainder prints the plan in pieces, so that each small side can be cut out of it.
func (p *Plan) printRemainder(ctx context.Context, root *logical.Node) error {
	f := sideFinder{ctx: ctx, query: p.Query, sides: map[*logical.Node]*smallSide{}}
	for n := range root.All() {
		if join, ok := n.Op.(*logical.Join); ok {
			for input := range n.Inputs {
				for _, c := range conditionsOn(join, input) {
					if err := f.addKeys(n.Inputs[input], n.Inputs[1-input], c); err != nil {
						return err
					}
				}
			}
		}
	}
	var places map[*sqltree.RawTable][2]int
	tables := map[*logical.Node]*sqltree.RawTable{}
	var err error
	if p.remainder, places, err = f.print(root, false, tables); err != nil {
		return err
	}
	for _, n := range f.order {
		side, table := f.sides[n], tables[n]
		if side.stage != nil {
			table = &side.stage.table
			side.readDirectly()
		}
		side.Pieces = places[table]
		p.candidates = append(p.candidates, side)
	}
	return nil
}

// addKeys reads a condition as a way to narrow one input of a join from the other.
func (f *sideFinder) addKeys(narrowed, other *logical.Node, c condition) (err error) {
	targets := follow(narrowed, c.own, true)
	if len(targets) == 0 {
		return nil
	}
	key, sources := plan.JoinKey{Op: c.op}, follow(other, c.other, false)
	if !c.isEquality() { // whose one bound seldom pays for running a table first
		sources = slices.DeleteFunc(sources, func(source origin) bool { return !hasOneRow(source.table) })
	}
	if len(sources) == 0 && f.isComputedFrom(other, c.other) {
		if key.Computed, err = f.printOver(other, c.other); key.Computed == nil {
			return err
		}
		sources = []origin{{table: other}}
	}
	for _, target := range targets {
		s := target.table.Op.(*stage)
		key.Scan, key.Target = s.index, s.outputs[target.column]
		for _, source := range sources {
			if key.Op, key.Column = c.op, source.column; c.op == pushdown.NotDistinct && !target.padded && s.dropsNulls(key.Target) {
				key.Op = pushdown.Equal
			}
			if key.Target.Op == pushdown.Column && source.table != target.table && (key.Op != pushdown.NotDistinct || !source.padded) {
				f.sideOf(source.table).add(key)
			}
		}
	}
	return nil
}

// isComputedFrom reports whether a value, such as a day before the latest, needs only a scalar subquery's row.
func (f *sideFinder) isComputedFrom(n *logical.Node, value sqltree.Node) bool {
	return (logical.Is[*stage](n) || logical.Is[*logical.Alias](n) && standsAlone(n)) && hasOneRow(n) &&
		!sqltree.Has(value, func(column *sqltree.Column) bool { return len(column.Names) < 2 || !gives(n, column.Names[0]) }) &&
		!sqltree.Has[*sqltree.Subquery](value, nil) && !sqltree.Calls(f.query.Engine, value, engine.Volatile)
}

// printOver returns the SQL that selects a value, before and after that of the table that it is from.
func (f *sideFinder) printOver(n *logical.Node, value sqltree.Node) ([]string, error) {
	table := &sqltree.RawTable{}
	if s, ok := n.Op.(*stage); ok {
		table.Named = s.table.Aliases()
	} else {
		table.Named = n.Op.(*logical.Alias).Aliases()
	}
	query := sqltree.SelectFrom(table)
	query.Items = []sqltree.Node{value}
	pieces, _, err := sqltree.PrintPieces(f.ctx, f.query.Binder, query)
	if len(pieces) != 3 { // the value has raw SQL of its own
		return nil, err
	}
	return []string{pieces[0], pieces[2]}, err
}

func (f *sideFinder) sideOf(n *logical.Node) *smallSide {
	if f.sides[n] == nil {
		side := &smallSide{isSelective: true}
		for each := range n.All() {
			if s, ok := each.Op.(*stage); ok {
				side.Scans = append(side.Scans, s.index)
			}
		}
		if s, ok := n.Op.(*stage); ok {
			side.stage, side.isSelective = s, !s.onlyFilters() || slices.ContainsFunc(s.work.Filters, isSelective)
		}
		f.sides[n], f.order = side, append(f.order, n)
	}
	return f.sides[n]
}

func (s *smallSide) add(key plan.JoinKey) {
	isSame := func(other plan.JoinKey) bool {
		return key.Computed == nil && other.Computed == nil &&
			key.Column == other.Column && key.Op == other.Op && key.Scan == other.Scan && slices.Equal(key.Target.Path, other.Target.Path)
	}
	if !slices.ContainsFunc(s.Keys, isSame) {
		s.Keys = append(s.Keys, key)
	}
}

// readDirectly spares a side the executor, if its scan leaves nothing to do and has the keys as they are.
func (s *smallSide) readDirectly() {
	scan, keys := s.stage.scan, slices.Clone(s.Keys)
	if len(scan.residual()) > 0 || scan.limitLeft() != nil || scan.Taken.Aggregate == pushdown.Superset {
		return
	}
	for i, key := range keys {
		if key.Computed != nil {
			return
		}
		output := s.stage.outputs[key.Column]
		if output.Op != pushdown.Column || !output.Type.Kind.IsOrdered() {
			return
		}
		var members []string
		if keys[i].Column, members = scan.column(output.Path); len(members) > 0 {
			return
		}
	}
	s.Keys, s.IsScan = keys, true
}

// print returns the pieces of a query or, in a SELECT *, of a table, and the span of them that each
// raw table takes. A side that is a subquery becomes one, and is noted in tables.
func (f *sideFinder) print(n *logical.Node, isTable bool, tables map[*logical.Node]*sqltree.RawTable) ([]string, map[*sqltree.RawTable][2]int, error) {
	type part struct {
		pieces []string
		places map[*sqltree.RawTable][2]int
	}
	parts := map[*sqltree.RawTable]part{}
	for queue := n.Children(); len(queue) > 0; queue = queue[1:] {
		child := queue[0]
		if side := f.sides[child]; side == nil || side.stage != nil {
			queue = append(queue, child.Children()...)
			continue
		}
		pieces, places, err := f.print(child, true, tables)
		if err != nil {
			return nil, nil, err
		}
		tables[child] = &sqltree.RawTable{Named: child.Op.(*logical.Alias).Aliases()}
		parts[tables[child]], *child = part{pieces, places}, logical.Node{Op: &logical.Opaque{Node: tables[child]}}
	}
	syntax := n.Syntax()
	if isTable {
		syntax = sqltree.SelectFrom(syntax)
	}
	own, ownPlaces, err := sqltree.PrintPieces(f.ctx, f.query.Binder, syntax)
	tableAt := map[int]*sqltree.RawTable{}
	for table, at := range ownPlaces {
		tableAt[at] = table
	}
	var pieces []string
	places := map[*sqltree.RawTable][2]int{}
	for at, piece := range own {
		from, inner := len(pieces), parts[tableAt[at]]
		if pieces = append(pieces, inner.pieces...); inner.pieces == nil {
			pieces = append(pieces, piece)
		}
		for table, span := range inner.places {
			places[table] = [2]int{from + span[0], from + span[1]}
		}
		if table := tableAt[at]; table != nil {
			places[table] = [2]int{from, len(pieces)}
		}
	}
	return pieces, places, err
}
