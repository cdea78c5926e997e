// Package trust reads the certificate authorities that a TLS client is to trust.
package trust
