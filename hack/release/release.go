package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const (
	imageFile     = "berth-image.tar"
	checksumsFile = "checksums.txt"
)

// release is what the command was asked to make.
type release struct {
	checkout
	version   string
	platforms []platform
	imageOnly bool
	// name is the image's.
	name name.Tag
	push bool
	out  string
}

// compiler returns the files that a platform's image and archive both hold.
type compiler func(context.Context, platform) ([]file, error)

// produce writes the files, pushes the image if asked, and reports each.
func (r release) produce(ctx context.Context, compile compiler, report io.Writer) error {
	if err := os.MkdirAll(r.out, executable); err != nil {
		return err
	}
	files, index, err := r.build(ctx, compile)
	if err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(r.out, f.name)
		if err := os.WriteFile(path, f.data, readable); err != nil {
			return err
		}
		fmt.Fprintln(report, path)
	}
	if index == nil {
		return nil
	}
	if r.push {
		if err := remote.WriteIndex(r.name, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("push %s: %w", r.name.Name(), err)
		}
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(report, "%s@%s\n", r.name.Name(), digest)
	return err
}

// build returns no image if no platform is Linux.
func (r release) build(ctx context.Context, compile compiler) (files []file, index v1.ImageIndex, err error) {
	var images []mutate.IndexAddendum
	for _, p := range r.platforms {
		programs, err := compile(ctx, p)
		if err != nil {
			return nil, nil, err
		}
		if p.isLinux() {
			image, err := r.image(p, programs)
			if err != nil {
				return nil, nil, err
			}
			images = append(images, image)
		}
		if !r.imageOnly {
			archive, err := gzippedTar(programs, r.committed)
			if err != nil {
				return nil, nil, err
			}
			files = append(files, file{name: fmt.Sprintf("berth-%s-%s-%s.tar.gz", r.version, p.os(), p.arch()), data: archive})
		}
	}
	if len(images) > 0 {
		index = mutate.AppendManifests(empty.Index, images...)
		archive, err := r.imageArchive(index)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file{name: imageFile, data: archive})
	}
	if r.imageOnly {
		return files, index, nil
	}
	chart, err := r.chart()
	if err != nil {
		return nil, nil, err
	}
	files = append(files, file{name: "berth-" + r.chartVersion() + ".tgz", data: chart})
	return append(files, checksums(files)), index, nil
}

// checksums is in the format of sha256sum.
func checksums(files []file) file {
	sums := file{name: checksumsFile}
	for _, f := range files {
		sums.data = fmt.Appendf(sums.data, "%x  %s\n", sha256.Sum256(f.data), f.name)
	}
	return sums
}
