package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// policy allows the page its own files and nothing else. With Trusted Types required
// and none allowed, the browser refuses to turn any string into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other sites that are open in the user's browser away from the cluster.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		if strings.HasPrefix(req.URL.Path, "/api/") && fromOtherSite(req) {
			http.Error(w, "only the dashboard's own page may ask for its data", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, req)
	})
}

// onlyLoopback is for a dashboard that asks nobody to sign in.
func onlyLoopback(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !namesLoopback(req.Host) {
			http.Error(w, "the dashboard answers only to localhost, 127.0.0.1 and [::1]", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, req)
	})
}

// namesLoopback resolves nothing, since any site can point its own name at loopback.
// It takes any port, so that a tunnel may use another.
func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(name))
}

// fromOtherSite finds requests whose answers could not be read, but would still load the cluster.
func fromOtherSite(req *http.Request) bool {
	return !slices.Contains([]string{"", "none", "same-origin"}, req.Header.Get("Sec-Fetch-Site"))
}
