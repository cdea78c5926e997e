package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestKafkaSources(t *testing.T) {
	file, err := parseFile([]byte(`
sources:
  bus:
    url: kafka://m%65:p%40ss@localhost:1,localhost:2?sasl=plain&tls=true
    ca: ca.pem
    tables:
      app.orders: {schema: {id: BIGINT, total: "DECIMAL(9,2)"}}
      clicks: {format: json}
`), "/etc")
	want := []Source{{Name: "bus", Kind: Kafka, Location: "kafka://localhost:1,localhost:2", Password: "p@ss", Cluster: Cluster{
		TLS: true, CA: "/etc/ca.pem", SASL: "plain", User: "me",
		Topics: map[string]Topic{"app.orders": {Schema: `"id" BIGINT, "total" DECIMAL(9,2)`}, "clicks": {Format: "json"}},
	}}}
	if err != nil || !reflect.DeepEqual(file.Sources, want) {
		t.Errorf("got %+v (%v), want %+v", file.Sources, err, want)
	}
	for _, bad := range []string{"kafka://localhost:1?pasword=secret", "kafka://localhost:1/secret"} {
		if _, err := Locate(bad, ""); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}

func TestAKafkaPasswordLeavesTheMachineOnlyOverTLS(t *testing.T) {
	for source, want := range map[string]bool{
		`"kafka://localhost:1,broker.invalid:1?sasl=plain"`:        true,
		`{url: "kafka://broker.invalid:1", sasl: plain}`:           true,
		`{url: "kafka://broker.invalid:1?sasl=plain", tls: false}`: false,
		`{url: "kafka://broker.invalid:1?tls=false", sasl: plain}`: false,
		`"kafka://localhost:1,127.0.0.1:1,[::1]:1?sasl=plain"`:     false,
		`"kafka://broker.invalid:1"`:                               false,
	} {
		if got := parsed(t, "sources: {bus: "+source+"}").Sources[0].Cluster.TLS; got != want {
			t.Errorf("%s: TLS is %t", source, got)
		}
	}
}
