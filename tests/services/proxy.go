package services

import (
	"strings"
	"sync/atomic"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

// A Proxy is a toxiproxy in front of a database or a broker.
type Proxy struct {
	URL   string // the database's, through the proxy
	meter *meter
}

// Proxy starts a proxy that lasts as long as the test.
func (d *Database) Proxy() *Proxy {
	address, meter := startProxy(d.t, "127.0.0.1:0", d.server.address())
	return &Proxy{URL: d.server.url(address, d.Name), meter: meter}
}

func startProxy(t testing.TB, listen, upstream string) (string, *meter) {
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(api, t.Name(), listen, upstream)
	toxic, err := proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "meter", "attributes": {}}`))
	must(t, err)
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return proxy.Listen, toxic.Toxic.(*meter)
}

// Bytes returns how many bytes the server has sent so far.
func (p *Proxy) Bytes() int64 { return p.meter.sent.Load() }

// CutAfter lets the server send n more bytes in all, and then cuts every connection it sends on until Heal.
func (p *Proxy) CutAfter(n int64) { p.meter.end.Store(p.Bytes() + n + 1) }

// Heal ends CutAfter.
func (p *Proxy) Heal() { p.meter.end.Store(0) }

// Edit lets edit change, in place, whatever the server sends from now on.
func (p *Proxy) Edit(edit func(sent []byte)) { p.meter.edit.Store(&edit) }

// A meter is a toxic that counts and limits bytes across connections, where limit_data does so for each.
type meter struct {
	sent atomic.Int64
	end  atomic.Int64 // the first byte not to pass, counting from 1; 0 for none
	edit atomic.Pointer[func([]byte)]
}

func init() { toxics.Register("meter", new(meter)) }

func (m *meter) Pipe(stub *toxics.ToxicStub) {
	for chunk := range stub.Input {
		if edit := m.edit.Load(); edit != nil {
			(*edit)(chunk.Data)
		}
		size := int64(len(chunk.Data))
		sent, end := m.sent.Add(size), m.end.Load()
		cut := end > 0 && sent >= end
		if cut {
			chunk.Data = chunk.Data[:max(0, size-(sent-end+1))]
		}
		if len(chunk.Data) > 0 {
			stub.Output <- chunk
		}
		if cut {
			break
		}
	}
	stub.Close()
	for range stub.Input { //nolint:revive // draining frees the goroutine that reads from the server
	}
}
