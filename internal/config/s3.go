package config

import (
	"errors"
	"strconv"
	"strings"
)

const s3Scheme = "s3://"

// S3 is how to reach a bucket. What is empty is left to the AWS SDK.
type S3 struct {
	Endpoint, Region, Profile                  string
	AccessKeyID, SecretAccessKey, SessionToken string
	Anonymous                                  bool
	PathStyle                                  *bool
}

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
	if err == nil && len(others) > 0 {
		name, _, _ := strings.Cut(others[0], "=")
		return source, unknown("parameter", name, source.options(dir).names())
	}
	return source, err
}

func (s *S3) addOptions(all options, dir string) {
	all["endpoint"], all["region"], all["profile"] = text(&s.Endpoint), text(&s.Region), text(&s.Profile)
	all["access_key_id"], all["secret_access_key"] = text(&s.AccessKeyID), text(&s.SecretAccessKey)
	all["session_token"], all["anonymous"] = text(&s.SessionToken), flag(&s.Anonymous)
	all["path_style"] = func(value string) error {
		s.PathStyle = new(bool)
		return flag(s.PathStyle)(value)
	}
	all["secret_access_key_file"] = func(path string) (err error) {
		s.SecretAccessKey, err = readSecret(resolve(path, dir))
		return err
	}
}

func flag(into *bool) func(string) error {
	return func(value string) (err error) {
		if *into, err = strconv.ParseBool(value); err != nil {
			return errors.New("must be true or false")
		}
		return nil
	}
}
