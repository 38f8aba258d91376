// Package scenarios tests Berth's rules as data: a cluster goes in, and
// placements and reasons come out. It runs the real engine, without a server.
package scenarios
