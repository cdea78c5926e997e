package gateway

import (
	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// serveHealth answers gRPC's standard health checks, for the server as a whole
// and for the Flight service.
func serveHealth(server *grpc.Server) *health.Server {
	checks := health.NewServer()
	checks.SetServingStatus(flight.FlightService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, checks)
	return checks
}
