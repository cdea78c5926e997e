// Package predicate applies what is known of columns' bounds to simple filters: it
// drops the terms that the bounds settle, and guesses how many rows the rest keep.
// A "no" is certain, and whatever is unknown keeps the data. It holds no state.
package predicate
