package services

import (
	"os"
	"path/filepath"
	"testing"
)

// OwnKafka starts a broker that the test may crash.
func OwnKafka(t testing.TB) *Broker {
	s, err := launch(kafka, false)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &Broker{Address: s.address(), URL: "kafka://" + s.address(), t: t, server: s}
}

func (b *Broker) segment(topic string) string {
	return filepath.Join(b.server.dir, "data", topic+"-0", "00000000000000000000.log")
}

// LogBytes returns the size of the first segment of a topic's first partition.
func (b *Broker) LogBytes(topic string) int64 {
	info, err := os.Stat(b.segment(topic))
	must(b.t, err)
	return info.Size()
}

// CrashLosing kills the broker, and starts it with only so much of that segment.
func (b *Broker) CrashLosing(topic string, keptBytes int64) {
	must(b.t, b.server.Stop())
	must(b.t, os.Truncate(b.segment(topic), keptBytes))
	must(b.t, b.server.Start())
}
