// Package carrier converts Arrow data of any type, as other servers and clients
// send it, to the types that [pushdown.Type.Field] describes: its carriers.
package carrier
