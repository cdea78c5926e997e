package config

import (
	"errors"
	"net/url"
	"strings"

	"flightgate/internal/trust"
)

// Cluster is how to reach Kafka's brokers and read their topics.
type Cluster struct {
	TLS                bool
	CA, Cert, Key      string
	SASL, User, Format string
	Topics             map[string]Topic
	// inClear says that tls is false, and not just left out.
	inClear bool
}

// Topic holds one topic's options, for its source to judge.
type Topic struct{ Format, Schema, Types string }

func locateKafka(rest, dir string) (Source, error) {
	source := Source{Kind: Kafka}
	if err := source.readURL(rest, dir); err != nil {
		return source, err
	}
	if source.Database != "" {
		return source, errors.New("a kafka:// URL has no path; every topic is served")
	}
	hosts, query, _ := strings.Cut(strings.TrimPrefix(source.Location, "kafka://"), "/")
	if err := source.refuseParameters(strings.TrimPrefix(query, "?"), dir); err != nil {
		return source, err
	}
	if at := strings.LastIndex(hosts, "@"); at >= 0 {
		user, err := url.PathUnescape(hosts[:at])
		if err != nil {
			return source, errMalformedURL
		}
		source.Cluster.User, hosts = user, hosts[at+1:]
	}
	source.Location = "kafka://" + hosts
	source.implyTLS()
	return source, nil
}

// implyTLS keeps a password from going to another machine in the clear, unless that is asked for.
func (s *Source) implyTLS() {
	if s.Kind != Kafka || s.Cluster.SASL == "" || s.Cluster.inClear {
		return
	}
	for broker := range strings.SplitSeq(strings.TrimPrefix(s.Location, "kafka://"), ",") {
		s.Cluster.TLS = s.Cluster.TLS || !trust.IsLoopback((&url.URL{Host: broker}).Hostname())
	}
}

func (c *Cluster) addOptions(all options, dir string) {
	all["tls"] = func(value string) error {
		err := flag(&c.TLS)(value)
		c.inClear = !c.TLS
		return err
	}
	all["sasl"], all["user"], all["format"] = text(&c.SASL), text(&c.User), text(&c.Format)
	all["ca"], all["cert"], all["key"] = filePath(&c.CA, dir), filePath(&c.Cert, dir), filePath(&c.Key, dir)
}
