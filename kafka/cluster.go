package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

const (
	dialPatience = 3 * time.Second
	// planPatience and readPatience are how long a failure that may pass, such as an
	// election, is waited out.
	planPatience = 5 * time.Second
	readPatience = 15 * time.Second
	retryPause   = 100 * time.Millisecond
	maxIdle      = 64
	// maxBatchBytes bounds one record batch, as sent and once decompressed.
	maxBatchBytes = 128 << 20
)

// cluster holds the connections to the brokers. A broker answers a connection's
// requests in order, so each reader borrows a client for itself.
type cluster struct {
	name         string
	settings     []kgo.Opt
	planner      *kgo.Client
	decompressor kgo.Decompressor

	leaderships sync.Map // a partitionID to its last leadership

	mu     sync.Mutex
	idle   []*kgo.Client
	closed bool
	topics map[string]*topic // as last seen
	// missed has the topics among those that the brokers have stopped knowing.
	missed map[string]absence
}

func newCluster(seeds []string, options Options) (*cluster, error) {
	security, err := options.security()
	if err != nil {
		return nil, err
	}
	c := &cluster{name: options.Name, topics: map[string]*topic{}, missed: map[string]absence{}}
	if c.name == "" {
		c.name = strings.Join(seeds, ",")
	}
	c.settings = append([]kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID("flightgate"), kgo.DisableClientMetrics(),
		kgo.DialTimeout(dialPatience), kgo.RequestRetries(len(seeds)), kgo.ConnIdleTimeout(time.Minute),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause / 10 }),
		kgo.BrokerMaxReadBytes(maxBatchBytes), kgo.MaxDecompressBatchBytes(maxBatchBytes),
	}, security...)
	if c.planner, err = kgo.NewClient(c.settings...); err != nil {
		return nil, invalid("%v", err)
	}
	c.decompressor = c.planner.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return c, nil
}

func (c *cluster) borrow() (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		client := c.idle[last]
		c.idle = c.idle[:last]
		return client, nil
	}
	return kgo.NewClient(c.settings...)
}

func (c *cluster) giveBack(client *kgo.Client) {
	c.mu.Lock()
	keep := !c.closed && len(c.idle) < maxIdle
	if keep {
		c.idle = append(c.idle, client)
	}
	c.mu.Unlock()
	if !keep {
		client.Close()
	}
}

func (c *cluster) Close() error {
	c.mu.Lock()
	idle := c.idle
	c.idle, c.closed = nil, true
	c.mu.Unlock()
	for _, client := range append(idle, c.planner) {
		client.Close()
	}
	return nil
}

// maxRedials is for kept connections, which a broker that restarted has closed.
const maxRedials = 3

// ask repeats a question for as long as the brokers say that its failure will pass.
// One that cannot reach them fails at once.
func (c *cluster) ask(ctx context.Context, question func(context.Context) error) error {
	redials := maxRedials
	for giveUp := time.Now().Add(planPatience); ; {
		limited, cancel := context.WithDeadline(ctx, giveUp)
		err := question(limited)
		goesOn := kerr.IsRetriable(err) && parallel.Sleep(limited, retryPause) == nil
		cancel()
		switch isUnknown := errors.As(err, new(unknownTopic)); {
		case isUnknown && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return err
		case isUnknown && ctx.Err() == nil: // which has a limit of its own
			giveUp = time.Now().Add(planPatience)
		case kgo.IsRetryableBrokerErr(err) && redials > 0:
			redials--
		case !goesOn:
			return c.explain(ctx, err)
		}
	}
}

// explain gives a code to an error of franz-go or of a broker.
func (c *cluster) explain(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return pushdown.Errorf(pushdown.Unavailable, "Kafka source %s does not answer", c.name)
	case pushdown.CodeOf(err) != pushdown.Internal:
		return err
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		// Unauthenticated would tell the client that its own credentials are wrong.
		return pushdown.Errorf(pushdown.PermissionDenied, "Kafka source %s refuses the gateway; check sasl, user and password: %v", c.name, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed):
		return pushdown.Errorf(pushdown.PermissionDenied, "Kafka source %s: %v", c.name, err)
	case errors.As(err, new(tls.RecordHeaderError)), errors.Is(err, io.EOF) && c.planner.OptValue(kgo.DialTLSConfig) != (*tls.Config)(nil):
		return pushdown.Errorf(pushdown.Unavailable, "Kafka source %s is unavailable: %v; if its brokers have no TLS, set tls=false", c.name, err)
	case untrusted:
		return pushdown.Errorf(pushdown.FailedPrecondition, "Kafka source %s is not trusted; check ca: %v", c.name, err)
	}
	return pushdown.Errorf(pushdown.Unavailable, "Kafka source %s is unavailable: %v", c.name, err)
}
