// Package deploy embeds the manifests that install Berth.
package deploy

import "embed"

// CRDs holds one CustomResourceDefinition in each file chart/crds/*.yaml. They are
// generated from the types under api.
//
//go:embed chart/crds/*.yaml
var CRDs embed.FS
