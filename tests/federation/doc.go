// Package federation tests gateways whose sources are other Flight SQL servers.
package federation
