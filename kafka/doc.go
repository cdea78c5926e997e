// Package kafka serves the topics of a Kafka cluster as tables and as streams.
//
// A split is a fixed range of one partition's offsets. It is read with plain fetch
// requests: there is no consumer group, and nothing is written to the cluster.
// franz-go makes the connections; record batches are decoded here, straight into
// Arrow buffers. Only committed records are read.
package kafka
