package auth

// Principal is the identity behind a request. The zero value is anonymous.
type Principal struct {
	Name string
}
