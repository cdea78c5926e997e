// Package logical is a query as a tree of typed operators: read, filter, project,
// join, group, window, order, set operation, and an opaque one for the rest.
//
// [Lift] makes the tree from a query's syntax, the planner's rules rewrite it in
// place, and [Node.Syntax] gives back what is left. Operators stand in the order
// in which SQL applies a SELECT's clauses, so
//
//	SELECT a, sum(b) FROM t WHERE c GROUP BY a ORDER BY 2 LIMIT 3
//
// is Limit over Order over Project over Group over Filter over Alias over Read.
// Expressions stay as syntax, with the names that they have in SQL: those of a
// Distinct or an Order can name the input of the Project beneath.
//
// [Trace] says whether a plan can run on parts of its input.
package logical
