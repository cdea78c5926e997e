package planner

import (
	"cmp"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// pruneColumns drops the outputs of stages that nothing above them names.
func pruneColumns(root *logical.Node) {
	used := usage{named: map[[2]string]bool{}, whole: map[string]bool{}}
	used.visit(root, true)
	for n := range root.All() {
		if s, ok := n.Op.(*stage); ok && s.isTable {
			alias := s.table.Alias
			s.keep(func(name string) bool {
				return used.named[[2]string{alias, name}] || used.named[[2]string{"", name}] || used.whole[alias] && name != rowID
			})
		}
	}
}

// usage ignores scopes: regular SQL gives each table an alias of its own, and a
// mistake only reads a column more.
type usage struct {
	named map[[2]string]bool // by table, which may be empty, and column
	whole map[string]bool    // by table
}

// visit is told whether the operators above take all of n's columns, as a star does.
func (u usage) visit(n *logical.Node, takesAll bool) {
	switch op := n.Op.(type) {
	case *stage:
		u.whole[op.table.Alias] = u.whole[op.table.Alias] || takesAll
	case *logical.Project:
		takesAll = false
	case *logical.Join:
		takesAll = takesAll || op.Manner == sqltree.Natural || len(op.Using) > 0
	case *logical.Opaque:
		takesAll = true
	}
	for _, expression := range n.Op.Expressions() {
		takesAll = takesAll || sqltree.Has[*sqltree.Star](expression, nil)
		for column := range sqltree.Within[*sqltree.Column](expression) {
			if names := column.Names; len(names) > 1 {
				u.named[[2]string(names)] = true
			} else {
				u.named[[2]string{"", names[0]}], u.whole[names[0]] = true, true
			}
		}
	}
	for _, child := range n.Children() {
		u.visit(child, takesAll)
	}
}

// stars describes those of the user's query, which regular SQL has spelt out.
type stars struct {
	some bool
	// choosy says that one leaves out or replaces columns.
	choosy bool
}

func starsOf(q *bind.Query) (found stars) {
	root := q.Tree.Root
	for name := range sqltree.All[*sqltree.TableName](root) {
		if table, alias := q.Table(name), cmp.Or(name.Alias, name.Last); table != nil && !table.HasColumn(alias) && isRow(root, alias) {
			found.some = true // a whole row is all its columns too
		}
	}
	for star := range sqltree.All[*sqltree.Star](root) {
		found.some = true
		found.choosy = found.choosy || star.IsColumns || len(star.Exclude)+len(star.ExcludeOf)+len(star.Replace) > 0
	}
	return found
}

// reach reports whether a star may be why a scan of a table reads these columns.
func (s stars) reach(table pushdown.Table, read []pushdown.Path) bool {
	return s.choosy || s.some && len(read) >= table.Schema().NumFields()
}
