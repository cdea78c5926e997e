package storage

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

const (
	maxAttempts     = 5
	firstBackoff    = 100 * time.Millisecond // doubled at each retry
	dialTimeout     = 3 * time.Second
	stallTimeout    = 20 * time.Second
	idleConnections = 256
	defaultRegion   = "us-east-1"
)

func isEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

func (b *bucketStore) newClient(options S3Options) (*s3.Client, error) {
	var keys aws.CredentialsProvider
	if options.Anonymous {
		keys = aws.AnonymousCredentials{}
	} else if options.AccessKeyID != "" {
		keys = credentials.NewStaticCredentialsProvider(options.AccessKeyID, options.SecretAccessKey, options.SessionToken)
	}
	found, err := config.LoadDefaultConfig(context.Background(), config.WithCredentialsProvider(keys),
		config.WithRegion(options.Region), config.WithSharedConfigProfile(options.Profile), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the AWS settings cannot be loaded: %w", err)
	}
	client := s3.NewFromConfig(found, func(o *s3.Options) {
		if options.Endpoint != "" {
			o.BaseEndpoint = &options.Endpoint
		}
		if !options.Anonymous {
			o.Credentials = discreet{o.Credentials}
		}
		o.UsePathStyle = *cmp.Or(options.PathStyle, new(o.BaseEndpoint != nil))
		o.Region = cmp.Or(o.Region, defaultRegion)
		o.HTTPClient = b.newHTTPClient(found.HTTPClient)
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the SDK's retries do not cover a body
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if endpoint := client.Options().BaseEndpoint; endpoint != nil && !isEndpoint(*endpoint) {
		return nil, errEndpoint
	}
	return client, nil
}

// newHTTPClient keeps what the settings gave the SDK's own, such as a CA bundle.
func (b *bucketStore) newHTTPClient(configured aws.HTTPClient) *http.Client {
	base, ok := configured.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	transport := base.GetTransport()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	transport.DisableCompression = true
	b.transport.Store(transport)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// discreet drops a provider's error, which may quote a credential process's output.
type discreet struct{ aws.CredentialsProvider }

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := d.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return keys, errNoCredentials
	}
	return keys, nil
}

func (b *bucketStore) Close() error {
	if transport := b.transport.Load(); transport != nil {
		transport.CloseIdleConnections()
	}
	return nil
}

func (b *bucketStore) url(key string) string { return "s3://" + b.bucket + "/" + key }

// attempt is one try of a request. It is cancelled if it stalls.
type attempt struct {
	ctx      context.Context
	client   *s3.Client
	options  func(*s3.Options)
	progress func()
	allow    func(time.Duration) // for a request that shows no progress
}

// retrying repeats a request whose failure may pass.
func (b *bucketStore) retrying(ctx context.Context, request func(attempt) error) error {
	for tries, backoff := 1, firstBackoff; ; tries, backoff = tries+1, backoff*2 {
		region := b.region.Load()
		err := b.try(ctx, region, request)
		if err == nil || tries == maxAttempts || ctx.Err() != nil {
			return err
		}
		if actual := regionIn(err); actual != "" && actual != aws.ToString(region) {
			b.region.Store(&actual)
			continue
		}
		if !mayPass(err) {
			return err
		}
		if parallel.Sleep(ctx, backoff/2+rand.N(backoff/2)) != nil { //nolint:gosec // jitter
			return ctx.Err()
		}
	}
}

func (b *bucketStore) try(ctx context.Context, region *string, request func(attempt) error) error {
	client, err := b.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(b.stall, func() { cancel(errStalled) })
	defer watchdog.Stop()
	err = request(attempt{
		ctx: ctx, client: client,
		options:  func(o *s3.Options) { o.Region = *cmp.Or(region, &o.Region) },
		progress: func() { watchdog.Reset(b.stall) },
		allow:    func(limit time.Duration) { watchdog.Reset(limit) },
	})
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}
