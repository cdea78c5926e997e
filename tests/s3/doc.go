// Package s3 tests sources in buckets, against a real SeaweedFS.
package s3
