package server

import (
	"net"
	"net/http"
	"time"

	genericserver "k8s.io/apiserver/pkg/server"
)

// idleTimeout is how long a silent caller may keep a connection.
const idleTimeout = 90 * time.Second

// ServeOpen serves health and metrics to anyone over plain HTTP, until stop is
// called. With debug, it serves all that the secure port does.
func ServeOpen(listener net.Listener, endpoints Endpoints, debug bool) (stop func(), err error) {
	paths := endpoints.all()
	if !debug {
		paths = endpoints.public()
		paths.NotFoundHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusNotFound, "this port serves only health and metrics: use the secure port, or pass --serve-debug-on-open-port")
		}))
	}
	stopping := make(chan struct{})
	server := &http.Server{Handler: paths, ReadHeaderTimeout: idleTimeout, IdleTimeout: idleTimeout}
	stopped, _, err := genericserver.RunServer(server, listener, shutdownTimeout, stopping)
	if err != nil {
		return nil, err
	}
	return func() {
		close(stopping)
		<-stopped
	}, nil
}
