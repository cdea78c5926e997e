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
type Topic struct{ Format, Schema string }

func locateKafka(rest, dir string) (Source, error) {
	source := Source{Kind: Kafka}
	if err := source.readURL(rest, dir); err != nil {
		return source, err
	}
	if source.Database != "" {
		return source, errors.New("a kafka:// URL has no path; every topic is served")
	}
	hosts, query, _ := strings.Cut(strings.TrimPrefix(source.Location, "kafka://"), "/")
	if name, _, found := strings.Cut(strings.TrimPrefix(query, "?"), "="); found {
		return source, unknown("parameter", name, source.options(dir).names())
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
	for name, into := range map[string]*string{"ca": &c.CA, "cert": &c.Cert, "key": &c.Key} {
		all[name] = func(path string) error { return text(into)(resolve(path, dir)) }
	}
}

func (c *Cluster) readTopic(named entry) error {
	keys, err := mappingOf(named.value, "a table's options")
	if err != nil {
		return err
	}
	var topic Topic
	if err := keys.apply(options{"format": text(&topic.Format)}, "schema"); err != nil {
		return err
	}
	if schema, found := keys.find("schema"); found {
		if topic.Schema, err = schema.asOption(); err != nil {
			return err
		}
	}
	if c.Topics == nil {
		c.Topics = map[string]Topic{}
	}
	c.Topics[named.key.Value] = topic
	return nil
}
