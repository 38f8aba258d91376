package e2e

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// imageEnv names the archive that hack/release has made.
const imageEnv = "BERTH_TEST_IMAGE"

// image is the one for this machine's architecture, unpacked.
type image struct {
	root   string
	Config struct {
		Entrypoint, Env []string
		User            string
		Labels          map[string]string
	}
}

type descriptor struct {
	Digest   string
	Platform struct{ OS, Architecture string }
}

// unpackImage reads an OCI layout by itself, and so does not share a mistake with what wrote it.
func unpackImage(t *testing.T) image {
	t.Helper()
	if os.Getenv(imageEnv) == "" {
		t.Skipf("needs the full path of an image in $%s; `go run -C hack/release . image` makes one", imageEnv)
	}
	archive, err := os.Open(os.Getenv(imageEnv))
	check(t, err)
	defer archive.Close()
	layout := t.TempDir()
	untar(t, archive, layout)

	blob := func(d descriptor) string {
		return filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
	}
	type document struct {
		Manifests, Layers []descriptor
		Config            descriptor
	}
	platforms := readJSON[document](t, blob(readJSON[document](t, filepath.Join(layout, "index.json")).Manifests[0])).Manifests
	at := slices.IndexFunc(platforms, func(d descriptor) bool { return d.Platform.OS == "linux" && d.Platform.Architecture == runtime.GOARCH })
	if at < 0 {
		t.Fatalf("the image is not for linux/%s: %v", runtime.GOARCH, platforms)
	}
	manifest := readJSON[document](t, blob(platforms[at]))

	unpacked := readJSON[image](t, blob(manifest.Config))
	unpacked.root = t.TempDir()
	check(t, os.Chmod(unpacked.root, 0o755))
	for _, d := range manifest.Layers {
		layer, err := os.Open(blob(d))
		check(t, err)
		unzipped, err := gzip.NewReader(layer)
		check(t, err)
		untar(t, unzipped, unpacked.root)
		check(t, layer.Close())
	}
	return unpacked
}

func readJSON[Value any](t *testing.T, file string) (value Value) {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	check(t, json.Unmarshal(text, &value))
	return value
}

func untar(t *testing.T, from io.Reader, dir string) {
	t.Helper()
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		name, mode := path.Clean(header.Name), header.FileInfo().Mode().Perm()
		switch header.Typeflag {
		case tar.TypeSymlink:
			check(t, root.Symlink(header.Linkname, name))
		case tar.TypeDir:
			check(t, errors.Join(root.Mkdir(name, mode), root.Chmod(name, mode)))
		default:
			data, err := io.ReadAll(archive)
			check(t, errors.Join(err, root.WriteFile(name, data, mode), root.Chmod(name, mode)))
		}
	}
}

// lookPath finds a command as a container runtime does, on the image's own PATH.
func (i image) lookPath(command string) string {
	for _, variable := range i.Config.Env {
		if dirs, isPath := strings.CutPrefix(variable, "PATH="); isPath && !strings.Contains(command, "/") {
			for _, dir := range filepath.SplitList(dirs) {
				if _, err := os.Stat(filepath.Join(i.root, dir, command)); err == nil {
					return path.Join(dir, command)
				}
			}
		}
	}
	return command
}
