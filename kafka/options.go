package kafka

import (
	"cmp"
	"crypto/tls"
	"net"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"flightgate/internal/inference"
	"flightgate/internal/textvalue"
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
	// Findings keeps what queries learn beyond the sample. If it is nil, that lasts as long as the source.
	Findings *inference.Findings
}

// TopicOptions says how to read one topic's values.
type TopicOptions struct {
	Format string
	// Schema lists the fields of JSON values as SQL does columns. If it is empty,
	// they are inferred.
	Schema string
	// Types lists some fields in the same way, and leaves the others as they are.
	Types string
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

// reading is how a topic's values are read. Without a layout, its columns are inferred.
type reading struct {
	layout *layout
	types  []arrow.Field
}

func (o TopicOptions) reading(defaultFormat string) (r reading, err error) {
	format, isTyped := strings.ToLower(o.Format), o.Schema != "" || o.Types != ""
	if format == "" && !isTyped {
		format = strings.ToLower(defaultFormat)
	}
	switch {
	case format != "" && format != "raw" && format != "json":
		return r, invalid("the format cannot be %.40q; it is raw or json", format)
	case isTyped && format == "raw":
		return r, invalid("each of schema and types needs the format json")
	case !isTyped && format != "json":
		return reading{layout: rawLayout}, nil
	}
	if r.types, err = parseColumns("types", o.Types); err != nil || o.Schema == "" {
		return r, err
	}
	fields, err := parseColumns("schema", o.Schema)
	if err = cmp.Or(err, checkNames(r.types, fields)); err != nil {
		return r, err
	}
	for _, chosen := range r.types {
		field := &fields[pushdown.FindName(fields, chosen.Name)]
		field.Type, field.Metadata = chosen.Type, chosen.Metadata
	}
	values, err := textvalue.Declare(fields, valueOptions)
	return reading{layout: jsonLayout(values)}, err
}

func parseColumns(option, text string) (fields []arrow.Field, err error) {
	if text != "" {
		fields, err = pushdown.ParseColumns(text)
	}
	if err = cmp.Or(err, textvalue.CheckTypes(fields)); err != nil {
		return nil, invalid("option %s: %w", option, err)
	}
	return fields, nil
}

func checkNames(types, fields []arrow.Field) error {
	for _, chosen := range types {
		if pushdown.FindName(fields, chosen.Name) < 0 {
			return invalid("the option types names the field %q, but the values have %s", chosen.Name, pushdown.QuoteNames(fields))
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}
