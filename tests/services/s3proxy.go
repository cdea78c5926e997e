package services

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// A Fault is what an S3Proxy does to one request for an object.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	Busy          // answer 503
	Cut           // drop the connection half-way through the body
	Hang          // stop half-way through the body, until the client leaves
)

// An S3Proxy counts and spoils the requests to a bucket.
type S3Proxy struct {
	Endpoint string
	// Lists and Gets count requests, and Bytes the objects' bytes that were sent.
	// Open is how many requests are in progress.
	Lists, Gets, Bytes, Open atomic.Int64

	faults atomic.Pointer[func(get int64) Fault]
	next   http.Handler
}

// Proxy starts a proxy that lasts as long as the test.
func (b *Bucket) Proxy() *S3Proxy {
	target, err := url.Parse(b.Endpoint)
	must(b.t, err)
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	p := &S3Proxy{next: &httputil.ReverseProxy{
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host }, // Host is signed
	}}
	p.Spoil(func(int64) Fault { return NoFault })
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	b.t.Cleanup(func() {
		server.Close()
		transport.CloseIdleConnections()
	})
	p.Endpoint = server.URL
	return p
}

// Spoil chooses the fault of each later request for an object, by its number.
func (p *S3Proxy) Spoil(choose func(get int64) Fault) { p.faults.Store(&choose) }

func (p *S3Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.Open.Add(1)
	defer p.Open.Add(-1)
	if r.URL.Query().Has("list-type") {
		p.Lists.Add(1)
		p.next.ServeHTTP(w, r)
		return
	}
	fault := (*p.faults.Load())(p.Gets.Add(1))
	if fault == Busy {
		http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		return
	}
	p.next.ServeHTTP(&spoiledBody{w, p, r, fault}, r)
}

type spoiledBody struct {
	http.ResponseWriter
	proxy   *S3Proxy
	request *http.Request
	fault   Fault
}

func (b *spoiledBody) Write(data []byte) (int, error) {
	if b.fault == NoFault {
		b.proxy.Bytes.Add(int64(len(data)))
		return b.ResponseWriter.Write(data)
	}
	b.proxy.Bytes.Add(int64(len(data) / 2))
	_, _ = b.ResponseWriter.Write(data[:len(data)/2]) // the connection is about to break anyway
	_ = http.NewResponseController(b.ResponseWriter).Flush()
	if b.fault == Hang {
		<-b.request.Context().Done()
	}
	panic(http.ErrAbortHandler)
}
