package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

const (
	readable   = 0o644
	executable = 0o755
)

// file is an entry of an archive. It is a symbolic link if it has a target.
type file struct {
	name, target string
	mode         int64
	data         []byte
}

// readTree returns the files under dir, named from prefix.
func readTree(dir, prefix string, mode int64) (files []file, err error) {
	tree := os.DirFS(dir)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		files = append(files, file{name: path.Join(prefix, name), mode: mode, data: data})
		return err
	})
	return files, err
}

// withFolders adds the files' folders, each before what it holds.
func withFolders(files []file) []file {
	all := map[string]file{}
	for _, f := range files {
		all[f.name] = f
		for dir := path.Dir(f.name); dir != "."; dir = path.Dir(dir) {
			all[dir] = file{name: dir + "/", mode: executable}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b file) int { return cmp.Compare(a.name, b.name) })
}

// writeTar takes no owner, time or mode from the machine, so the same files give the same bytes.
func writeTar(to io.Writer, files []file, modified time.Time) error {
	archive := tar.NewWriter(to)
	for _, f := range withFolders(files) {
		header := &tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: modified}
		if f.target != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.target
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func gzippedTar(files []file, modified time.Time) ([]byte, error) {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	err := cmp.Or(writeTar(zipped, files, modified), zipped.Close())
	return buffer.Bytes(), err
}
