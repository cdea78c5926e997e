package kafka

import (
	"strings"
	"testing"

	"flightgate/pushdown"
)

func TestBadOptions(t *testing.T) {
	refuses := func(url string, options Options, want string) {
		t.Helper()
		_, err := Open(url, options)
		if pushdown.CodeOf(err) != pushdown.InvalidArgument || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s %v: got %v, want %q", url, options, err, want)
		}
	}
	const url = "kafka://127.0.0.1:1"
	for _, bad := range []string{"kafka://", "kafka://localhost", url + ",", url + "/topic", "kafka://me:secret@localhost:1"} {
		refuses(bad, Options{}, "kafka://HOST:PORT")
	}
	refuses(url, Options{Format: "avro"}, "raw or json")
	refuses(url, Options{User: "me", Password: "secret"}, "sasl set to")
	refuses(url, Options{CA: t.TempDir()}, "cannot read ca")
	refuses(url, Options{Cert: "only.pem"}, "cert and key")
	refuses(url, Options{Topics: map[string]TopicOptions{"t": {Format: "raw", Schema: "a INT"}}}, "needs the format json")
	refuses(url, Options{Topics: map[string]TopicOptions{"t": {Types: "a INTERVAL"}}}, "cannot be read from text")
	refuses(url, Options{Topics: map[string]TopicOptions{"t": {Schema: "a INT", Types: "b INT"}}}, `names the field "b"`)
	for _, schema := range []string{" ", "a", "a INT b INT", "a INT, A INT", "a DECIMAL(39)", "a DECIMAL(2,3)", "a INT[", "a STRUCT()", "a NOPE[]", `"a INT`} {
		refuses(url, Options{Topics: map[string]TopicOptions{"t": {Schema: schema}}}, " needs ")
	}
}
