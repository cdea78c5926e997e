// Package growth keeps calls such as range and repeat from taking the machine's memory.
//
// DuckDB folds a constant, and computes a vector of values, outside its memory
// limit, and cannot always be interrupted meanwhile. [Guard] refuses a query whose
// text shows a call to be too large, and rewrites the others to check their own size.
package growth
