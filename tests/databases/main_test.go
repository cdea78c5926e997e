package databases_test

import (
	"testing"

	"flightgate/tests/services"
)

func TestMain(m *testing.M) { services.Main(m) }
