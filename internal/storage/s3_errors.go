package storage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"flightgate/pushdown"
)

var (
	errEndpoint = pushdown.Errorf(pushdown.InvalidArgument,
		"the S3 endpoint must be a URL such as https://HOST:PORT, with no user, password or parameters")
	errNoCredentials = pushdown.Errorf(pushdown.FailedPrecondition,
		"no AWS credentials could be obtained; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
			"renew the profile's login, or give the source keys or anonymous=true")
	errNotS3   = pushdown.Errorf(pushdown.FailedPrecondition, "the server does not answer as S3 does; check the endpoint")
	errChanged = pushdown.Errorf(pushdown.FailedPrecondition, "the object changed")
	errStalled = errors.New("the server stopped answering")
)

// answerIn returns the status and S3's error code, or zero if no answer came.
func answerIn(err error) (status int, code string) {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil && failure.Response.Response != nil {
		status = failure.HTTPStatusCode()
	}
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		code = failure.ErrorCode()
	}
	return status, code
}

// regionIn returns the bucket's region if the request failed for naming another.
func regionIn(err error) string {
	if status, code := answerIn(err); status/100 != 3 && code != "AuthorizationHeaderMalformed" {
		return ""
	}
	failure, _ := errors.AsType[*smithyhttp.ResponseError](err)
	return failure.Response.Header.Get("X-Amz-Bucket-Region")
}

// mayPass holds for a busy server, and for a connection or a body that broke.
func mayPass(err error) bool {
	if pushdown.CodeOf(err) != pushdown.Internal && !errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	status, code := answerIn(err)
	return status < http.StatusMultipleChoices || status >= http.StatusInternalServerError && status != http.StatusNotImplemented ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || code == "RequestTimeout"
}

// explain leaves out the server's own message, which may repeat a key or a token.
func (b *bucketStore) explain(ctx context.Context, verb, key string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	code, reason := b.diagnose(err)
	explained := pushdown.Errorf(code, "cannot %s %q: %s", verb, b.url(key), reason)
	if status, _ := answerIn(err); status == http.StatusForbidden {
		return refusal{explained}
	}
	return explained
}

func (b *bucketStore) diagnose(err error) (pushdown.Code, string) {
	status, code := answerIn(err)
	answer := fmt.Sprintf("HTTP %d %.60s", status, code)
	switch {
	case errors.Is(err, errNoCredentials):
		return pushdown.FailedPrecondition, errNoCredentials.Error()
	case status < http.StatusMultipleChoices && !mayPass(err):
		return pushdown.CodeOf(err), err.Error()
	case status < http.StatusMultipleChoices:
		return pushdown.Unavailable, fmt.Sprintf("no complete answer in %d tries (%v); check the endpoint and the network", maxAttempts, cause(err))
	case mayPass(err):
		return pushdown.Unavailable, fmt.Sprintf("the server failed %d tries (%s); try again later", maxAttempts, answer)
	case code == "NoSuchBucket":
		return pushdown.FailedPrecondition, fmt.Sprintf("the bucket %q does not exist; check its name and the endpoint", b.bucket)
	case code == "InvalidObjectState":
		return pushdown.FailedPrecondition, "the object is archived; restore it first"
	case code == "RequestTimeTooSkewed":
		return pushdown.FailedPrecondition, "this machine's clock differs too much from the server's; set it"
	case status == http.StatusForbidden, status == http.StatusUnauthorized, code == "ExpiredToken", code == "InvalidToken":
		return pushdown.FailedPrecondition, fmt.Sprintf(
			"the gateway's credentials were refused (%s); check the keys, and that they may list and get objects there", answer)
	}
	return pushdown.FailedPrecondition, fmt.Sprintf("the server answered %s; check the endpoint, region and path_style", answer)
}

// refusal says that the credentials may not do what was asked.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// cause strips the SDK's wrapping and the request's URL.
func cause(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
