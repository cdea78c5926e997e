// Package limits states what the server, one user and one query may use, and
// follows each query from its admission to its end.
//
// A query is one or more calls: the one that plans it, and one for each
// endpoint that is read. It holds one of its user's slots while any is open.
// A cancel, or a limit that is reached, ends the context of each of its calls.
package limits
