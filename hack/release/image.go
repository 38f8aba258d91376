package main

import (
	"bytes"
	"encoding/pem"
	"io"
	"os"
	"slices"
	"time"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// image puts one platform's programs on an empty base. They need little else: they are
// static, write no temporary file, and look up neither users nor time zones.
func (r release) image(p platform, programs []file) (mutate.IndexAddendum, error) {
	content, err := gzippedTar(slices.Concat(programs, []file{
		// koord-scheduler's Deployment names this command, and so needs no edit.
		{name: "koord-scheduler", target: "berth-scheduler", mode: executable},
		// For an extender or an API server whose certificate a public authority has signed.
		{name: "etc/ssl/certs/ca-certificates.crt", mode: readable, data: publicRoots()},
	}), r.committed)
	if err != nil {
		return mutate.IndexAddendum{}, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
		tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return mutate.IndexAddendum{}, err
	}

	created := v1.Time{Time: r.committed}
	config := &v1.ConfigFile{
		OS: p.os(), Architecture: p.arch(), Created: created, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/berth-scheduler"},
			// A number, so that the kubelet can check runAsNonRoot.
			User:         "65532:65532",
			Env:          []string{"PATH=/"},
			WorkingDir:   "/",
			ExposedPorts: map[string]struct{}{"10251/tcp": {}, "10259/tcp": {}},
			Labels:       r.labels(),
		},
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
	if err != nil {
		return mutate.IndexAddendum{}, err
	}
	image, err := mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "hack/release"}})
	return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}}, err
}

func (r release) labels() map[string]string {
	const oci = "org.opencontainers.image."
	return map[string]string{
		oci + "title":       "Berth",
		oci + "description": "A Kubernetes scheduler for gangs, reservations and elastic quotas",
		oci + "source":      "https://" + module,
		oci + "licenses":    "Apache-2.0",
		oci + "version":     r.version,
		oci + "revision":    r.revision,
		oci + "created":     r.committed.Format(time.RFC3339),
	}
}

// publicRoots returns Mozilla's authorities, less those trusted only on terms that PEM cannot state.
func publicRoots() (roots []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// imageArchive returns an OCI layout, as one tar file.
func (r release) imageArchive(index v1.ImageIndex) ([]byte, error) {
	dir, err := os.MkdirTemp("", "berth-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	// containerd imports it under the name in full, which is also how a kubelet asks for it.
	full, err := reference.ParseDockerRef(r.name.Name())
	if err != nil {
		return nil, err
	}
	names := map[string]string{"org.opencontainers.image.ref.name": r.name.TagStr(), "io.containerd.image.name": full.String()}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})); err != nil {
		return nil, err
	}
	files, err := readTree(dir, "", readable)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	err = writeTar(&archive, files, r.committed)
	return archive.Bytes(), err
}
