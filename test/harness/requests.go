package harness

import (
	"net/http"
	"strings"
)

// Request is what the proxy remembers of one.
type Request struct {
	Method, Path string
	Watch        bool
	// Status is the API server's answer, or 0 if there has been none.
	Status int
}

// Matcher selects requests.
type Matcher func(Request) bool

// AnyRequest matches all.
func AnyRequest(Request) bool { return true }

// IsWrite matches all but reads.
func IsWrite(r Request) bool { return r.Method != http.MethodGet }

// WritesTo matches the writes whose path contains part.
func WritesTo(part string) Matcher {
	return func(r Request) bool { return IsWrite(r) && strings.Contains(r.Path, part) }
}

// ReadsOf matches the reads, watches included, whose path ends in suffix.
func ReadsOf(suffix string) Matcher {
	return func(r Request) bool { return !IsWrite(r) && strings.HasSuffix(r.Path, suffix) }
}

// WatchesOf matches the watches whose path ends in suffix.
func WatchesOf(suffix string) Matcher {
	return func(r Request) bool { return r.Watch && strings.HasSuffix(r.Path, suffix) }
}

// BindsOf matches the binds of the pods of that name.
func BindsOf(pod string) Matcher { return WritesTo("/pods/" + pod + "/binding") }
