package session

import (
	"strconv"
	"strings"
)

const adbcAgent = "ADBC Flight SQL Driver"

// readersOfAllEndpoints are user agents. Some other clients read only the
// first endpoint, and would lose rows without noticing.
var readersOfAllEndpoints = []string{adbcAgent, "JDBC Flight SQL Driver"}

func (s *Session) defaultEndpoints() string {
	for _, agent := range readersOfAllEndpoints {
		if strings.HasPrefix(s.client.UserAgent, agent) {
			return auto
		}
	}
	return s.manager.defaultEndpoints
}

// IsJava reports whether the client may be Apache's JDBC driver, whose older releases say no more of themselves.
func (s *Session) IsJava() bool { return strings.Contains(s.client.UserAgent, "grpc-java") }

// arrow15GRPC is the minor version of gRPC in Arrow 15's JDBC driver, which
// says nothing else of itself.
const arrow15GRPC = 60

// IsOldJDBC reports whether the client is the driver of Arrow 15 or older. That
// cannot close its connection once a binding has been answered.
func (s *Session) IsOldJDBC() bool {
	version, ok := strings.CutPrefix(s.client.UserAgent, "grpc-java-netty/1.")
	minor, _, _ := strings.Cut(version, ".")
	number, err := strconv.Atoi(minor)
	return ok && err == nil && number <= arrow15GRPC
}
