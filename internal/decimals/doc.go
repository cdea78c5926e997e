// Package decimals reads decimal numbers from text, exactly. Arrow's own parser
// goes through a binary float, and rounds away the digits that do not fit.
package decimals
