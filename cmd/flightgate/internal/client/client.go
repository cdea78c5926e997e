package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	connectTimeout = 20 * time.Second
	closeTimeout   = time.Second
)

// Client is a session on a server. One goroutine uses it at a time.
type Client struct {
	flight *flightsql.Client
	// OnWarning, if set, gets each warning that comes with a query's plan.
	OnWarning func(string)
}

// Sink receives one result.
type Sink interface {
	Start(*arrow.Schema) error
	// Write must not keep the batch.
	Write(arrow.RecordBatch) error
}

// Dial opens a session on the server at a grpc:// or grpc+tls:// address.
func Dial(ctx context.Context, address string, access Access, options ...grpc.DialOption) (*Client, error) {
	host, security, err := access.transportTo(address)
	if err != nil {
		return nil, err
	}
	token := &bearer{}
	options = append(options, grpc.WithTransportCredentials(security), grpc.WithPerRPCCredentials(token), grpc.WithUserAgent("flightgate"),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	cookies := []flight.ClientMiddleware{flight.NewClientCookieMiddleware()}
	connection, err := flightsql.NewClientCtx(ctx, "passthrough:///"+host, nil, cookies, options...)
	if err != nil {
		return nil, err
	}
	c := &Client{flight: connection}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if token.header, err = c.logIn(ctx, access); err == nil {
		err = c.askForManyEndpoints(ctx)
	}
	if err != nil {
		_ = connection.Close()
		return nil, fmt.Errorf("cannot connect to %s: %w\n%s", address, plain(err), adviceOn(err))
	}
	return c, nil
}

func adviceOn(err error) string {
	switch text := err.Error(); {
	case status.Code(err) == codes.Unauthenticated:
		return "Log in with --user, --token-file, FLIGHTGATE_TOKEN, or --cert and --key"
	case strings.Contains(text, "tls:") || strings.Contains(text, "server preface"):
		return "If the server uses TLS, write grpc+tls:// and check --ca, --cert and --key; if not, write grpc://"
	}
	return `Start a server with "flightgate serve", or query files directly with --source`
}

// logIn returns the authorization header for later calls, if they need one.
func (c *Client) logIn(ctx context.Context, access Access) (string, error) {
	if access.Token != "" {
		return "Bearer " + access.Token, nil
	}
	if access.User == "" {
		return "", nil
	}
	ctx, err := c.flight.Client.AuthenticateBasicToken(ctx, access.User, access.Password)
	if err != nil {
		return "", err
	}
	headers, _ := metadata.FromOutgoingContext(ctx)
	return strings.Join(headers.Get("authorization"), ""), nil
}

// askForManyEndpoints uses a session option, which a later SET can change. It
// fails only if the server is out of reach or refuses us: others need not know the option.
func (c *Client) askForManyEndpoints(ctx context.Context) error {
	options, err := flight.NewSessionOptionValues(map[string]any{"endpoints": "auto"})
	if err != nil {
		return err
	}
	_, err = c.flight.SetSessionOptions(ctx, &flight.SetSessionOptionsRequest{SessionOptions: options})
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Unauthenticated {
		return err
	}
	return nil
}

// Query runs one statement. It returns nil only after sink has had every row.
func (c *Client) Query(ctx context.Context, sql string, sink Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	info, err := c.flight.Execute(ctx, sql)
	if err != nil {
		return plain(err)
	}
	var about struct{ Warnings []string }
	if c.OnWarning != nil && json.Unmarshal(info.AppMetadata, &about) == nil { // other servers keep other things there
		for _, warning := range about.Warnings {
			c.OnWarning(warning)
		}
	}
	schema, err := flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
	if err != nil {
		return fmt.Errorf("the server did not describe the result: %w", err)
	}
	if err := sink.Start(schema); err != nil {
		return err
	}
	for _, endpoint := range info.Endpoint {
		if err := c.read(ctx, endpoint.Ticket, sink); err != nil {
			return plain(err)
		}
	}
	return nil
}

// Update runs a statement for its effect.
func (c *Client) Update(ctx context.Context, sql string) error {
	ctx, cancel := context.WithCancel(ctx) // ExecuteUpdate leaves its stream open
	defer cancel()
	_, err := c.flight.ExecuteUpdate(ctx, sql)
	return plain(err)
}

func (c *Client) read(ctx context.Context, ticket *flight.Ticket, sink Sink) error {
	stream, err := c.flight.DoGet(ctx, ticket)
	if err != nil {
		return err
	}
	defer stream.Release()
	for stream.Next() {
		if err := sink.Write(stream.RecordBatch()); err != nil {
			return err
		}
	}
	return stream.Err()
}

// Close ends the session. One that cannot be ended expires on the server.
func (c *Client) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_, _ = c.flight.CloseSession(ctx, &flight.CloseSessionRequest{})
	_ = c.flight.Close()
}

// plain keeps the server's message and drops the wrapping of gRPC and Arrow.
func plain(err error) error {
	var remote interface{ GRPCStatus() *status.Status }
	if errors.As(err, &remote) {
		return errors.New(remote.GRPCStatus().Message())
	}
	return err
}
