package services

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A broker tells clients where to connect next, so the listener behind the proxy
// advertises the proxy's port.
const kafkaProperties = `
process.roles=broker,controller
node.id=1
log.dirs=${dir}/data
controller.quorum.voters=1@${controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=OPEN://${open},SECURE://${secure},PROXIED://${proxied},CONTROLLER://${controller}
advertised.listeners=OPEN://${open},SECURE://${secure},PROXIED://${proxy}
listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=${dir}/key.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=${security}.plain.PlainLoginModule required user_${user}="${password}";
listener.name.secure.scram-sha-256.sasl.jaas.config=${security}.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=${security}.scram.ScramLoginModule required;
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=200
broker.session.timeout.ms=6000
log.retention.ms=-1
log.cleaner.backoff.ms=100
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=1048576
`

var kafka = product{
	program:    "kafka",
	scheme:     "kafka",
	user:       "tests",
	stopSignal: syscall.SIGKILL,
	mayBeRoot:  true,
	initialize: formatKafka,
	command:    func(s *Server) *exec.Cmd { return java(s, "kafka.Kafka", s.file("server.properties")) },
	ping:       pingKafka,
}

func java(s *Server, arguments ...string) *exec.Cmd {
	return exec.Command("java", append([]string{
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + s.dir,
		"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(s.path, "*"),
	}, arguments...)...)
}

func formatKafka(s *Server) error {
	s.settings = map[string]string{"dir": s.dir, "user": s.user, "password": s.password, "security": "org.apache.kafka.common.security"}
	if err := errors.Join(s.pickListeners("open", "secure", "proxied", "proxy", "controller"), s.writeCertificate()); err != nil {
		return err
	}
	s.port = strings.TrimPrefix(s.settings["open"], "127.0.0.1:")
	if err := s.writeFile("server.properties", os.Expand(kafkaProperties, func(name string) string { return s.settings[name] })); err != nil {
		return err
	}
	account := fmt.Sprintf("=[name=%s,password=%s]", s.user, s.password)
	return s.run(java(s, "kafka.tools.StorageTool", "format", "--config", s.file("server.properties"),
		"--cluster-id", "flightgate-tests-0000w", "--add-scram", "SCRAM-SHA-256"+account, "--add-scram", "SCRAM-SHA-512"+account))
}

func (s *Server) pickListeners(names ...string) error {
	for _, name := range names {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }() // held until all are chosen, so that they differ
		s.settings[name] = listener.Addr().String()
	}
	return nil
}

func (s *Server) writeCertificate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "test broker"
	signed, badCertificate := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, badKey := x509.MarshalPKCS8PrivateKey(key)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	return errors.Join(badCertificate, badKey, s.writeFile("ca.pem", certificate),
		s.writeFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))+certificate))
}

func pingKafka(ctx context.Context, s *Server) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.address()), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	brokers, err := kadm.NewClient(client).ListBrokers(ctx)
	if err == nil && len(brokers) == 0 {
		return errors.New("the broker has not joined its cluster")
	}
	return err
}

// A Broker is a Kafka cluster of one node. Tests that share it name their topics apart.
type Broker struct {
	// Address asks for no password. URL is kafka://Address.
	Address, URL string
	// SecureAddress takes TLS signed by the file CA, and SASL's PLAIN and SCRAM.
	SecureAddress, CA, User, Password string

	t      testing.TB
	server *Server
}

// Kafka returns the shared broker.
func Kafka(t testing.TB) *Broker {
	s := sharedServer(t, kafka)
	return &Broker{s.address(), "kafka://" + s.address(), s.settings["secure"], s.file("ca.pem"), s.user, s.password, t, s}
}

// Proxy starts a proxy that lasts as long as the test. A broker has one at a time.
func (b *Broker) Proxy() *Proxy {
	address, meter := startProxy(b.t, b.server.settings["proxy"], b.server.settings["proxied"])
	return &Proxy{URL: "kafka://" + address, meter: meter}
}
