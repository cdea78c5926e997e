package kafka

import (
	"crypto/tls"
	"net"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"flightgate/internal/trust"
	"flightgate/pushdown"
)

// Options configures a source. All are optional.
type Options struct {
	// Name is what errors call the source.
	Name string
	// TLS is implied by any of the PEM files: CA, which is trusted in place of the
	// system's authorities, and the client's own Cert and Key.
	TLS           bool
	CA, Cert, Key string
	// SASL is "plain", "scram-sha-256" or "scram-sha-512".
	SASL, User, Password string
	// Format is "raw" or "json", for the topics that name none.
	Format string
	// Topics is keyed by topic.
	Topics map[string]TopicOptions
}

// TopicOptions says how to read one topic's values.
type TopicOptions struct {
	Format string
	// Schema lists the fields of JSON values as SQL does columns. If it is empty,
	// they are inferred.
	Schema string
}

// parseURL never repeats the text, which may hold a password.
func parseURL(url string) ([]string, error) {
	hosts, isKafka := strings.CutPrefix(strings.TrimSuffix(url, "/"), "kafka://")
	seeds := strings.Split(hosts, ",")
	for _, seed := range seeds {
		host, port, err := net.SplitHostPort(seed)
		_, badPort := strconv.ParseUint(port, 10, 16)
		if !isKafka || err != nil || badPort != nil || host == "" || strings.ContainsAny(host, "@/?") {
			return nil, invalid("the URL must be kafka://HOST:PORT, with a comma before each further HOST:PORT")
		}
	}
	return seeds, nil
}

// security returns the client's settings for TLS and SASL.
func (o Options) security() (settings []kgo.Opt, err error) {
	if o.TLS || o.CA != "" || o.Cert != "" || o.Key != "" {
		config, err := o.tlsConfig()
		if err != nil {
			return nil, err
		}
		settings = append(settings, kgo.DialTLSConfig(config))
	}
	if o.SASL == "" && o.User == "" && o.Password == "" {
		return settings, nil
	}
	mechanism, known := map[string]sasl.Mechanism{
		"plain":         plain.Auth{User: o.User, Pass: o.Password}.AsMechanism(),
		"scram-sha-256": scram.Auth{User: o.User, Pass: o.Password}.AsSha256Mechanism(),
		"scram-sha-512": scram.Auth{User: o.User, Pass: o.Password}.AsSha512Mechanism(),
	}[strings.ToLower(o.SASL)]
	if !known || o.User == "" || o.Password == "" {
		return nil, invalid("signing in takes a user, a password, and sasl set to plain, scram-sha-256 or scram-sha-512")
	}
	return append(settings, kgo.SASL(mechanism)), nil
}

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.Cert != "" || o.Key != "" {
		pair, err := tls.LoadX509KeyPair(o.Cert, o.Key)
		if err != nil {
			return nil, invalid("cert and key must both name PEM files: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	var err error
	config.RootCAs, err = trust.Roots("ca", o.CA)
	return config, err
}

// layout returns nil if the columns must be inferred.
func (o TopicOptions) layout(defaultFormat string) (*layout, error) {
	format := strings.ToLower(o.Format)
	if format == "" && o.Schema == "" {
		format = strings.ToLower(defaultFormat)
	}
	switch {
	case format != "" && format != "raw" && format != "json":
		return nil, invalid("the format cannot be %.40q; it is raw or json", format)
	case o.Schema != "" && format == "raw":
		return nil, invalid("a schema needs the format json")
	case o.Schema != "":
		fields, err := parseSchema(o.Schema)
		return jsonLayout(fields), err
	case format == "json":
		return nil, nil
	}
	return rawLayout, nil
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}
