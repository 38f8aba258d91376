package main

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

var source = checkout{root: "../..", revision: "0123abc", description: "0123abc", committed: time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)}

// stubPrograms hold the name of their platform. TestImage in test/e2e runs the real ones.
func stubPrograms(_ context.Context, p platform) (files []file, _ error) {
	for _, program := range p.packages() {
		files = append(files, file{name: path.Base(program), mode: executable, data: []byte(p)})
	}
	return files, nil
}

// makeIn runs the command, and returns the last line that it prints.
func makeIn(t *testing.T, out string, args ...string) (string, error) {
	t.Helper()
	r, err := parse(append(args, "-out", out), source, io.Discard)
	check(t, err)
	var report strings.Builder
	err = r.produce(t.Context(), stubPrograms, &report)
	return report.String()[strings.LastIndex(strings.TrimSpace(report.String()), "\n")+1:], err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runIn skips the test if the program is missing.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("needs %s: %v", program, err)
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, t.Output()
	output, err := command.Output()
	check(t, err)
	return string(output)
}

// serveRegistry returns two addresses of one registry. The first admits only "me", with the password "secret".
func serveRegistry(t *testing.T) (guarded, open string) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	return serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "secret" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	})), serve(store)
}

func logIn(t *testing.T, address, password string) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"auths": {"`+address+`": {"username": "me", "password": "`+password+`"}}}`), 0o600))
}

// contents maps each file to its text, and each link to its target.
func contents(t *testing.T, image v1.Image) map[string]string {
	t.Helper()
	stream := mutate.Extract(image)
	defer stream.Close()
	found := map[string]string{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		check(t, err)
		data, err := io.ReadAll(archive)
		check(t, err)
		found[header.Name] = header.Linkname + string(data)
	}
}

func TestPushedImageHasEachPlatformsPrograms(t *testing.T) {
	guarded, open := serveRegistry(t)
	logIn(t, guarded, "secret")
	printed, err := makeIn(t, t.TempDir(), "image", "-version", "v1.2.3", "-push", guarded+"/team/berth")
	check(t, err)

	tag, err := name.NewTag(open + "/team/berth:v1.2.3")
	check(t, err)
	index, err := remote.Index(tag)
	check(t, err)
	check(t, validate.Index(index))
	digest, err := index.Digest()
	check(t, err)
	if want := guarded + "/team/berth:v1.2.3@" + digest.String() + "\n"; printed != want {
		t.Errorf("printed %q, want %q", printed, want)
	}

	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		check(t, err)
		files := contents(t, image)
		if files["berth"] != "linux/"+arch || files["berth-scheduler"] != "linux/"+arch || files["koord-scheduler"] != "berth-scheduler" {
			t.Errorf("%s has the programs %q, %q and %q", arch, files["berth"], files["berth-scheduler"], files["koord-scheduler"])
		}
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(files["etc/ssl/certs/ca-certificates.crt"])) {
			t.Errorf("%s trusts no authority", arch)
		}
		config, err := image.ConfigFile()
		check(t, err)
		labels := config.Config.Labels
		if config.Architecture != arch || config.Config.User != "65532:65532" || !config.Created.Equal(source.committed) ||
			labels["org.opencontainers.image.version"] != "v1.2.3" || labels["org.opencontainers.image.revision"] != source.revision {
			t.Errorf("%s has the configuration %+v", arch, config)
		}
	}
}

func TestRefusedPushKeepsTheArchive(t *testing.T) {
	guarded, _ := serveRegistry(t)
	logIn(t, guarded, "wrong")
	out := t.TempDir()
	if _, err := makeIn(t, out, "image", "-push", guarded+"/berth:new"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("got %v, want a refusal", err)
	}
	if !exists(filepath.Join(out, imageFile)) {
		t.Error("the archive is missing")
	}
}

func TestRelease(t *testing.T) {
	args := []string{"all", "-version", "v1.2.3-rc.1", "-repository", "registry.example.com:5000/berth"}
	out := t.TempDir()
	image, err := makeIn(t, out, args...)
	check(t, err)

	t.Run("sha256sum accepts every file", func(t *testing.T) {
		const want = `berth-v1.2.3-rc.1-linux-amd64.tar.gz: OK
berth-v1.2.3-rc.1-linux-arm64.tar.gz: OK
berth-v1.2.3-rc.1-darwin-arm64.tar.gz: OK
berth-image.tar: OK
berth-1.2.3-rc.1.tgz: OK
`
		if got := runIn(t, out, "sha256sum", "--strict", "-c", checksumsFile); got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	})

	t.Run("macOS gets the command alone", func(t *testing.T) {
		if got := runIn(t, out, "tar", "-tzf", "berth-v1.2.3-rc.1-darwin-arm64.tar.gz"); got != "berth\n" {
			t.Errorf("the archive holds %q", got)
		}
	})

	t.Run("the chart runs the release's image", func(t *testing.T) {
		const chart = "berth-1.2.3-rc.1.tgz"
		text := runIn(t, out, "helm", "template", chart, "--include-crds") + runIn(t, out, "helm", "show", "chart", chart)
		for _, want := range []string{
			`image: "registry.example.com:5000/berth:v1.2.3-rc.1"`, "kind: CustomResourceDefinition", "pods/binding",
			"\nversion: 1.2.3-rc.1\n", "\nappVersion: v1.2.3-rc.1\n",
		} {
			if !strings.Contains(text, want) {
				t.Errorf("the chart lacks %q", want)
			}
		}
	})

	t.Run("another run gives the same bytes", func(t *testing.T) {
		again := t.TempDir()
		_, err := makeIn(t, again, append(args, "-platforms", "darwin/arm64,linux/arm64,linux/amd64,linux/arm64")...)
		check(t, err)
		first, err := readTree(out, "", readable)
		check(t, err)
		second, err := readTree(again, "", readable)
		check(t, err)
		if !slices.EqualFunc(first, second, func(a, b file) bool { return a.name == b.name && bytes.Equal(a.data, b.data) }) {
			t.Errorf("first:\n%ssecond:\n%s", checksums(first).data, checksums(second).data)
		}
	})

	t.Run("the image alone has the same digest", func(t *testing.T) {
		if alone, err := makeIn(t, t.TempDir(), append([]string{"image"}, args[1:]...)...); err != nil || alone != image {
			t.Errorf("got %q and %v, want %q", alone, err, image)
		}
	})

	t.Run("a release for macOS has no image", func(t *testing.T) {
		narrow := t.TempDir()
		_, err := makeIn(t, narrow, append(args, "-platforms", "darwin/arm64")...)
		check(t, err)
		if files, err := os.ReadDir(narrow); err != nil || len(files) != 3 || exists(filepath.Join(narrow, imageFile)) {
			t.Errorf("got %v and %v, want an archive, the chart and the checksums", files, err)
		}
	})
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                                "image or all",
		"-push example.com/berth":         "image or all",
		"image example.com/berth":         "unexpected argument",
		"all":                             "such as v1.2.3",
		"all -version v1.2":               "such as v1.2.3",
		"image -version ../v1":            "-version",
		"image -platforms darwin/arm64":   "is not one of",
		"image -platforms linux/amd64,":   "is not one of",
		"image -push berth:v1":            "must begin with a registry",
		"image -push example.com/Berth":   "the image's name",
		"image -push a.b/c -repository d": "not both",
	} {
		if _, err := parse(strings.Fields(args), source, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", args, err, want)
		}
	}
}

func TestCheckoutIsDescribedByItsCommit(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "cmd", "berth-scheduler")
	check(t, os.MkdirAll(dir, executable))
	expect := func(revision, description string, committed time.Time) {
		t.Helper()
		want := checkout{root: root, revision: revision, description: description, committed: committed.UTC()}
		if got, err := findCheckout(t.Context(), dir); err != nil || got != want {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
	expect("", "devel", time.Unix(0, 0))

	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_COMMITTER_DATE", "2020-01-02T05:04:05+02:00")
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), nil, readable))
	runIn(t, root, "git", "init", "--quiet")
	runIn(t, root, "git", "add", ".")
	runIn(t, root, "git", "-c", "user.name=me", "-c", "user.email=me@example.com", "commit", "--message=first")
	runIn(t, root, "git", "tag", "v1.0.0")
	commit := strings.TrimSpace(runIn(t, root, "git", "rev-parse", "HEAD"))
	expect(commit, "v1.0.0", source.committed)

	check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("edited"), readable))
	expect(commit+"-dirty", "v1.0.0-dirty", source.committed)
}
