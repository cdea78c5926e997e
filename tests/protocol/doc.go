// Package protocol tests the gateway from outside, with arrow-go's Flight SQL
// client on a loopback connection. Every test also checks that its server
// frees all Arrow memory, and the run that it leaves no goroutine.
package protocol
