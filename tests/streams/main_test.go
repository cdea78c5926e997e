package streams

import (
	"testing"

	"flightgate/tests/services"
)

func TestMain(m *testing.M) { services.Main(m) }
