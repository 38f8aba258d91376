package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

const usage = `Usage: go run -C hack/release . COMMAND [FLAGS]

  image  builds the image
  all    builds a release: the programs, the chart, the image and their checksums

`

var (
	// A version is also an image's tag and a part of file names.
	tagPattern = regexp.MustCompile(`^\w[\w.-]{0,62}$`)
	// Helm takes only semantic versions.
	releasePattern = regexp.MustCompile(`^v(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\dA-Za-z-]+(\.[\dA-Za-z-]+)*)?$`)
)

// parse refuses bad arguments at once, since a build takes minutes.
func parse(args []string, source checkout, help io.Writer) (release, error) {
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.SetOutput(help)
	flags.Usage = func() {
		fmt.Fprint(help, usage)
		flags.PrintDefaults()
	}
	var (
		version    = flags.String("version", source.description, "the version that the programs report, and the image's tag")
		push       = flags.String("push", "", "push the image as `registry/repository[:tag]`, with the credentials in Docker's config.json")
		repository = flags.String("repository", "", "the image's `name` in the chart and the archive, without -push (default \"berth\")")
		platforms  = flags.String("platforms", "", "build only this `list` of os/arch, such as linux/amd64")
		out        = flags.String("out", "bin/release", "the `folder` for the files, from the root of the checkout")
	)
	if len(args) == 0 || args[0] != "image" && args[0] != "all" {
		flags.Usage()
		return release{}, cmp.Or(flags.Parse(args), errors.New("the first argument must be image or all"))
	}
	if err := flags.Parse(args[1:]); err != nil {
		return release{}, err
	}

	r := release{checkout: source, imageOnly: args[0] == "image", version: *version, push: *push != "", out: *out}
	switch {
	case flags.NArg() > 0:
		return release{}, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case !tagPattern.MatchString(r.version):
		return release{}, fmt.Errorf("-version %q must be at most 63 letters, digits, dots, dashes and underscores", r.version)
	case !r.imageOnly && !releasePattern.MatchString(r.version):
		return release{}, fmt.Errorf("a release needs a -version such as v1.2.3, not %q", r.version)
	case r.push && *repository != "":
		return release{}, errors.New("give -push or -repository, not both")
	}
	if !filepath.IsAbs(r.out) {
		r.out = filepath.Join(source.root, r.out)
	}

	var err error
	if r.name, err = name.NewTag(cmp.Or(*push, *repository, "berth"), name.WithDefaultRegistry(""), name.WithDefaultTag(r.version)); err != nil {
		return release{}, fmt.Errorf("the image's name: %w", err)
	}
	if r.push && r.name.RegistryStr() == "" {
		return release{}, fmt.Errorf("-push %q must begin with a registry", *push)
	}
	r.platforms, err = choosePlatforms(*platforms, r.imageOnly)
	return r, err
}

// choosePlatforms returns them in a fixed order, so that the list's own cannot change a digest.
func choosePlatforms(list string, imageOnly bool) ([]platform, error) {
	offered := slices.DeleteFunc([]platform{"linux/amd64", "linux/arm64", "darwin/arm64"}, func(p platform) bool {
		return imageOnly && !p.isLinux()
	})
	if list == "" {
		return offered, nil
	}
	wanted := strings.Split(list, ",")
	for _, p := range wanted {
		if !slices.Contains(offered, platform(p)) {
			return nil, fmt.Errorf("-platforms: %q is not one of %v", p, offered)
		}
	}
	return slices.DeleteFunc(offered, func(p platform) bool { return !slices.Contains(wanted, string(p)) }), nil
}
