package flight

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// serveHealth answers gRPC's standard health checks, for the server as a whole
// and for the Flight service.
func serveHealth(server *grpc.Server) *health.Server {
	checks := health.NewServer()
	checks.SetServingStatus(flight.FlightService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
	healthpb.RegisterHealthServer(server, drainingHealth{checks})
	return checks
}

// drainingHealth ends each Watch at shutdown, which would otherwise wait for it.
type drainingHealth struct{ *health.Server }

// Watch follows the whole server whatever the name, since only a shutdown
// changes any status, and a watch of an unknown name would not hear of it.
func (h drainingHealth) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	_, err := h.Check(stream.Context(), request)
	watch := &healthWatch{Health_WatchServer: stream, unknown: status.Code(err) == codes.NotFound}
	if err = h.Server.Watch(&healthpb.HealthCheckRequest{}, watch); watch.ended {
		return nil
	}
	return err
}

type healthWatch struct {
	healthpb.Health_WatchServer
	unknown, ended bool
}

func (w *healthWatch) Send(update *healthpb.HealthCheckResponse) error {
	w.ended = update.GetStatus() == healthpb.HealthCheckResponse_NOT_SERVING
	if w.unknown {
		update = &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVICE_UNKNOWN}
	}
	if err := w.Health_WatchServer.Send(update); err != nil || !w.ended {
		return err
	}
	return errors.New("the server is shutting down")
}
