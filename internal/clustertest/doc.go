// Package clustertest runs real daemons on real NATS servers, and fails them. Its tests need the build tag cluster.
package clustertest
