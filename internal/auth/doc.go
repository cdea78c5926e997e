// Package auth says who is asking. Every lookup, plan and ticket belongs to a
// [Principal].
package auth
