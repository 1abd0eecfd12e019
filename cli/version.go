package cli

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
)

// release is set by `make dist`.
var release string

type versionCommand struct{}

func (versionCommand) Run(out io.Writer) error {
	_, err := fmt.Fprintln(out, versionLine())
	return err
}

// version returns the release, or else what the Go toolchain learnt from Git.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}

func versionLine() string {
	return fmt.Sprintf("idmint %s (%s, %s/%s)", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
