package config

import (
	"cmp"
	"errors"
	"strings"

	"flightgate/internal/storage"
)

const s3Scheme = "s3://"

var errMalformedS3 = errors.New("the URL is malformed; write s3://BUCKET/PREFIX?NAME=VALUE, " +
	"with keys as access_key_id and secret_access_key, and any & or % within a value percent-encoded")

// locateS3 takes the prefix as it is written, as the AWS tools do.
func locateS3(rest, dir string) (Source, error) {
	rest, query, _ := strings.Cut(rest, "?")
	source := Source{Kind: Files, Location: s3Scheme + rest}
	if bucket, _, _ := strings.Cut(rest, "/"); !IsWord(bucket, "-._") || strings.Contains(rest, "secret_access_key=") {
		return Source{}, errMalformedS3
	}
	others, err := source.takeParameters(query, dir)
	if errors.Is(err, errMalformedURL) {
		return source, errMalformedS3
	}
	return source, cmp.Or(err, source.refuseParameters(strings.Join(others, "&"), dir))
}

func addS3Options(s *storage.S3Options, all options, dir string) {
	all["endpoint"], all["region"], all["profile"] = text(&s.Endpoint), text(&s.Region), text(&s.Profile)
	all["access_key_id"], all["secret_access_key"] = text(&s.AccessKeyID), text(&s.SecretAccessKey)
	all["session_token"], all["anonymous"] = text(&s.SessionToken), flag(&s.Anonymous)
	all["path_style"] = func(value string) error {
		s.PathStyle = new(bool)
		return flag(s.PathStyle)(value)
	}
	all["secret_access_key_file"] = fileContent(&s.SecretAccessKey, dir)
}
