package app

import (
	"fmt"
	"math"
	"net"

	"github.com/spf13/pflag"
)

// defaultOpenPort is where koord-scheduler's Deployment probes.
const defaultOpenPort = 10251

// openPort is the flags of the port that serves plain HTTP to anyone.
type openPort struct {
	// port is 0 if nothing is served.
	port    int
	address net.IP
	// debug adds all that the secure port serves to health and metrics.
	debug bool
}

func (o *openPort) addFlags(fs *pflag.FlagSet) {
	fs.IntVar(&o.port, "port", defaultOpenPort, "Port for health and metrics over plain HTTP, without authentication. 0 switches it off.")
	fs.IPVar(&o.address, "address", net.IPv4zero, "IP address on which --port listens.")
	fs.BoolVar(&o.debug, "serve-debug-on-open-port", false,
		"Also serve the configuration, the JSON routes and the debug routes on --port. Whoever reaches it can then read about every pod.")
}

func (o *openPort) validate() error {
	if o.port < 0 || o.port > math.MaxUint16 {
		return fmt.Errorf("--port %d must be between 0 and %d", o.port, math.MaxUint16)
	}
	return nil
}
