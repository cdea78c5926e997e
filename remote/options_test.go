package remote

import (
	"strings"
	"testing"
)

// Open connects to nothing.
func TestCredentialsLeaveTheMachineInTheClearOnlyIfAsked(t *testing.T) {
	token, password := Options{Token: "t"}, Options{User: "me", Password: "p"}
	allowing := func(location string) Options { return Options{Token: "t", AllowLocations: []string{location}} }
	for _, c := range []struct {
		url     string
		options Options
		refused bool
	}{
		{"grpc://up.invalid:1", token, true},
		{"GRPC://up.invalid:1/lake", password, true},
		{"grpc+tls://up.invalid:1", allowing("grpc://worker.invalid:1"), true},
		{"grpc+tcp://up.invalid:1", allowing("grpc+tcp://worker.invalid:1"), false},
		{"grpc+tls://up.invalid:1", password, false},
		{"grpc://up.invalid:1", Options{}, false},
		{"grpc://localhost:1", token, false},
		{"grpc://[::1]:1", password, false},
	} {
		source, err := Open(c.url, c.options)
		if err == nil {
			err = source.Close()
		}
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "grpc+tcp://") {
			t.Errorf("%s with %+v: got %v", c.url, c.options, err)
		}
	}
}
