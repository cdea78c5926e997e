package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestRemoteURL(t *testing.T) {
	got, err := Locate("grpc+tls://me:p%40ss@localhost:1/lake?dialect=generic&ca=ca.pem&allow_locations=grpc://localhost:2", "/etc")
	want := Source{Kind: Remote, Location: "grpc+tls://localhost:1/lake", Database: "lake", Password: "p@ss", Upstream: Upstream{
		User: "me", CA: "/etc/ca.pem", Dialect: "generic", AllowLocations: []string{"grpc://localhost:2"},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if _, err := Locate("grpc://localhost:1?tokn=secret", ""); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a mistyped parameter gave %v", err)
	}
}
