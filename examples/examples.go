// Package examples embeds the cluster that berth-sandbox runs by default.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed basic
var basic embed.FS

// Basic returns a file system that holds the folder basic.
func Basic() fs.FS { return basic }
