package services

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

const (
	s3Region    = "us-east-1"
	uploaders   = 8
	putPatience = 90 * time.Second
	identities  = `{"identities": [{"name": "tests", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`
)

var seaweedfs = product{
	program:    "weed",
	scheme:     "s3",
	user:       "tests",
	stopSignal: syscall.SIGKILL,
	mayBeRoot:  true,
	initialize: func(s *Server) error { return s.writeFile("s3.json", fmt.Sprintf(identities, s.user, s.password)) },
	command:    seaweedfsCommand,
	ping:       pingSeaweedFS,
}

func seaweedfsCommand(s *Server) *exec.Cmd {
	cmd := exec.Command(s.path, "-logtostderr", "server", "-s3", "-dir="+s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-filer.saveToFilerLimit=2",
		"-volume.max=1000", "-volume.minFreeSpace=100MiB", "-s3.config="+s.file("s3.json"), "-s3.port="+s.port, "-s3.port.iceberg=0",
		"-s3.localSocket="+s.file("s3.sock"), "-filer.localSocket="+s.file("filer.sock"))
	for _, name := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		port := -1 // which the server refuses, with the flag's name
		if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
			defer func() { _ = listener.Close() }() // held until all are chosen, so that they differ
			port = listener.Addr().(*net.TCPAddr).Port
		}
		cmd.Args = append(cmd.Args, fmt.Sprintf("-%s=%d", name, port))
		if part, isGRPC := strings.CutSuffix(name, ".port.grpc"); isGRPC {
			s.leftovers = append(s.leftovers, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port))
		}
	}
	return cmd
}

// pingSeaweedFS makes no bucket: in its first 15 seconds the server gives a
// volume to only one.
func pingSeaweedFS(ctx context.Context, s *Server) error {
	_, err := s.s3Client().ListBuckets(ctx, &s3.ListBucketsInput{})
	return err
}

func (s *Server) endpoint() string { return "http://" + s.address() }

func (s *Server) bucketURL(bucket, endpoint string) string {
	return fmt.Sprintf("s3://%s?endpoint=%s&region=%s&access_key_id=%s&secret_access_key=%s", bucket, endpoint, s3Region, s.user, s.password)
}

// s3Client reads no settings and looks for no credentials.
func (s *Server) s3Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: new(s.endpoint()), UsePathStyle: true, Region: s3Region, Retryer: aws.NopRetryer{}, HTTPClient: http.DefaultClient,
		Credentials: credentials.NewStaticCredentialsProvider(s.user, s.password, ""),
	})
}

// createBucket also stores a first object, as parallel writes can fail while a
// bucket has no volume.
func (s *Server) createBucket(ctx context.Context, name string) error {
	const first = "first"
	if _, err := s.s3Client().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}); err != nil {
		return err
	}
	return errors.Join(s.put(ctx, name, first, first), s.remove(ctx, name, first))
}

func (s *Server) remove(ctx context.Context, bucket, key string) error {
	_, err := s.s3Client().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: &key})
	return err
}

// put outlasts the errors that a young server gives while it finds a volume.
func (s *Server) put(ctx context.Context, bucket, key, content string) error {
	for giveUp := time.Now().Add(putPatience); ; time.Sleep(200 * time.Millisecond) {
		_, err := s.s3Client().PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(content)})
		if err == nil || ctx.Err() != nil || time.Now().After(giveUp) {
			return err
		}
	}
}

// A Bucket is one test's own. Its methods fail that test on an error.
type Bucket struct {
	Name, Endpoint, Region, AccessKey, SecretKey string

	t      testing.TB
	server *Server
}

// S3 makes a bucket on the shared SeaweedFS server.
func S3(t testing.TB) *Bucket {
	must(t, os.Setenv("AWS_EC2_METADATA_DISABLED", "true")) //nolint:usetesting // for every test, parallel ones too
	server := sharedServer(t, seaweedfs)
	name := fmt.Sprintf("test%d", databases.Add(1))
	must(t, server.createBucket(t.Context(), name))
	return &Bucket{name, server.endpoint(), s3Region, server.user, server.password, t, server}
}

// Put stores objects, given by key.
func (b *Bucket) Put(objects map[string]string) {
	b.t.Helper()
	var uploads errgroup.Group
	uploads.SetLimit(uploaders)
	for key, content := range objects {
		uploads.Go(func() error { return b.server.put(b.t.Context(), b.Name, key, content) })
	}
	must(b.t, uploads.Wait())
}

// Upload copies a folder's files beneath a prefix.
func (b *Bucket) Upload(prefix, dir string) {
	b.t.Helper()
	files, objects := os.DirFS(dir), map[string]string{}
	must(b.t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		objects[path.Join(prefix, name)] = string(content)
		return err
	}))
	b.Put(objects)
}

// Delete removes an object.
func (b *Bucket) Delete(key string) {
	b.t.Helper()
	must(b.t, b.server.remove(b.t.Context(), b.Name, key))
}
