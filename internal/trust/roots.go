package trust

import (
	"crypto/x509"
	"fmt"
	"os"

	"flightgate/pushdown"
)

// Roots reads a PEM file that the named option gives. Without a path it returns
// nil, which stands for the system's.
func Roots(option, path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	roots := x509.NewCertPool()
	content, err := os.ReadFile(path)
	if err == nil && !roots.AppendCertsFromPEM(content) {
		err = fmt.Errorf("%s holds no PEM certificate", path)
	}
	if err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "cannot read %s: %w", option, err)
	}
	return roots, nil
}
