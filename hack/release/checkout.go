package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// checkout is the source that is built.
type checkout struct {
	root string
	// revision is the commit, and description the nearest tag. Both end in -dirty after an edit.
	revision, description string
	// committed stands in for the time of the build, which would differ from one to the next.
	committed time.Time
}

// findCheckout looks in dir and above it.
func findCheckout(ctx context.Context, dir string) (checkout, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return checkout{}, err
	}
	for !exists(filepath.Join(root, "cmd", "berth-scheduler")) {
		if root == filepath.Dir(root) {
			return checkout{}, errors.New("run this in a checkout of Berth")
		}
		root = filepath.Dir(root)
	}
	c := checkout{root: root, description: "devel", committed: time.Unix(0, 0).UTC()}
	if !exists(filepath.Join(root, ".git")) {
		return c, nil
	}
	if c.revision, err = c.output(ctx, nil, "git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"); err != nil {
		return checkout{}, err
	}
	if c.description, err = c.output(ctx, nil, "git", "describe", "--always", "--dirty", "--abbrev=12", "--tags", "--match=v*"); err != nil {
		return checkout{}, err
	}
	date, err := c.output(ctx, nil, "git", "log", "-1", "--no-show-signature", "--format=%cI")
	if err != nil {
		return checkout{}, err
	}
	committed, err := time.Parse(time.RFC3339, date)
	c.committed = committed.UTC()
	return c, err
}

// output runs a program at the root, with env added to the environment.
func (c checkout) output(ctx context.Context, env []string, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr = c.root, os.Stderr
	command.Env = append(command.Environ(), env...)
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
