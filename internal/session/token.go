package session

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

// A token is one of these prefixes and a random id.
const (
	blankPrefix = "fg0-" // the session has set nothing
	savedPrefix = "fg1-" // a server holds settings for it
	idBytes     = 16
)

// begunPrefixes take the others' places while the session has a transaction that may write.
var begunPrefixes = map[string]string{blankPrefix: "fg2-", savedPrefix: "fg3-"}

// marksOf returns what a token's prefix says of its session.
func marksOf(token string) (saved, begun, ok bool) {
	for plain, inTransaction := range begunPrefixes {
		if begun = strings.HasPrefix(token, inTransaction); begun || strings.HasPrefix(token, plain) {
			return plain == savedPrefix, begun, len(token) == len(plain)+2*idBytes
		}
	}
	return false, false, false
}

func newID() string {
	var id [idBytes]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// IsToken reports whether text has the form of a session's token.
func IsToken(text string) bool {
	_, _, ok := marksOf(text)
	return ok
}
