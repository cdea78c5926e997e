// Package remote serves the tables of another Flight SQL server, the upstream.
//
// A scan becomes one SELECT. The upstream's dialect decides how much of a
// query's work goes into it, and the upstream's endpoints become the splits.
package remote
