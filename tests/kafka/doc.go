// Package kafka tests the Kafka source, through a gateway, against a real broker.
package kafka
