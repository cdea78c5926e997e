package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"flightgate/pushdown"
)

const (
	// viaHeader lists the sources that a call has passed through.
	viaHeader = "x-flightgate-via"
	maxHops   = 8

	reuseConnection = "arrow-flight-reuse-connection:"
)

// upstream is the configured server, and the others that it may send us to.
type upstream struct {
	options Options
	home    address
	peers   map[address]*peer
	id      string
	// loops counts the calls that came back here. A gateway leaves a source that
	// fails out of its listing, so the first caller has no other way to know.
	loops atomic.Int64
}

func newUpstream(home address, options Options) (*upstream, error) {
	config, err := options.tlsConfig()
	if err != nil {
		return nil, err
	}
	u := &upstream{options: options, home: home, peers: map[address]*peer{}, id: rand.Text()}
	for i, location := range append([]string{home.String()}, options.AllowLocations...) {
		at, _, err := parseURL(location)
		if err == nil && i > 0 {
			err = options.checkTransport(location, at)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("allow_locations: %w", err), u.close())
		}
		if u.peers[at] != nil {
			continue
		}
		opened, err := newPeer(at, options, config)
		if err != nil {
			return nil, errors.Join(err, u.close())
		}
		u.peers[at] = opened
	}
	return u, nil
}

func (u *upstream) close() (err error) {
	for _, p := range u.peers {
		err = errors.Join(err, p.close())
	}
	return err
}

// hops are the sources through which the gateway's own caller came.
func hops(ctx context.Context) (via []string) {
	for _, line := range metadata.ValueFromIncomingContext(ctx, viaHeader) {
		via = append(via, strings.Split(line, ",")...)
	}
	return via
}

// call runs a request on the configured server.
func (u *upstream) call(ctx context.Context, run request) error {
	return u.callAt(ctx, u.home, false, run)
}

func (u *upstream) callAt(ctx context.Context, at address, spread bool, run request) error {
	via := hops(ctx)
	if slices.Contains(via, u.id) {
		u.loops.Add(1)
		return u.cycle()
	}
	if len(via) >= maxHops {
		return u.errorf(pushdown.FailedPrecondition, "the call has passed through %d gateways, which is the limit; look for a cycle", maxHops)
	}
	ctx = metadata.AppendToOutgoingContext(ctx, viaHeader, strings.Join(append(via, u.id), ","))
	return u.failure(ctx, u.peers[at].do(ctx, spread, run))
}

func (u *upstream) cycle() error {
	return u.errorf(pushdown.FailedPrecondition,
		"it leads back to this gateway in a cycle; point it elsewhere, or at one catalog with %s/CATALOG", u.home)
}

// serversFor returns the trusted servers among an endpoint's locations. A
// ticket may mean something else on another server, so none stands in.
func (u *upstream) serversFor(locations []string) (servers []address, err error) {
	if len(locations) == 0 {
		return []address{u.home}, nil
	}
	for _, location := range locations {
		if location == "" || strings.HasPrefix(location, reuseConnection) {
			servers = append(servers, u.home)
		} else if at, _, err := parseURL(location); err == nil && u.peers[at] != nil {
			servers = append(servers, at)
		}
	}
	if servers == nil {
		shown, _, _ := strings.Cut(locations[0], "?") // which may be signed
		return nil, u.errorf(pushdown.PermissionDenied,
			"the upstream keeps rows at %.200q; if that server may have the source's credentials, add it to allow_locations", shown)
	}
	return servers, nil
}

var upstreamCodes = map[codes.Code]pushdown.Code{
	codes.InvalidArgument: pushdown.InvalidArgument, codes.NotFound: pushdown.NotFound,
	codes.AlreadyExists: pushdown.AlreadyExists, codes.PermissionDenied: pushdown.PermissionDenied,
	codes.Unauthenticated: pushdown.Unauthenticated, codes.FailedPrecondition: pushdown.FailedPrecondition,
	codes.Aborted: pushdown.Aborted, codes.OutOfRange: pushdown.OutOfRange,
	codes.ResourceExhausted: pushdown.ResourceExhausted, codes.Unimplemented: pushdown.Unimplemented,
	codes.Unavailable: pushdown.Unavailable, codes.DataLoss: pushdown.DataLoss,
	codes.DeadlineExceeded: pushdown.DeadlineExceeded,
	// Our caller did not give up, so the upstream did.
	codes.Canceled: pushdown.Unavailable,
}

// failure restates what a call returned as the source's error.
func (u *upstream) failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if reported, ok := status.FromError(err); ok {
		return u.errorf(upstreamCodes[reported.Code()], "%s", reported.Message())
	}
	if code := pushdown.CodeOf(err); code != pushdown.Internal {
		return u.errorf(code, "%v", err)
	}
	return u.errorf(pushdown.DataLoss, "the upstream sent something that cannot be read: %v", err)
}

// errorf wraps nothing, so that no failure can pass for io.EOF.
func (u *upstream) errorf(code pushdown.Code, format string, args ...any) error {
	safe := []any{cmp.Or(u.options.Name, u.home.String())}
	for _, arg := range args {
		switch arg.(type) {
		case string, error:
			arg = u.withoutSecrets(fmt.Sprint(arg))
		}
		safe = append(safe, arg)
	}
	return pushdown.Errorf(code, "source %s: "+format, safe...)
}

func (u *upstream) withoutSecrets(text string) string {
	for _, secret := range []string{u.options.Token, u.options.Password} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return text
}
