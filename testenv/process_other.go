//go:build !linux

package testenv

import "os/exec"

// dieWithParent needs Linux. Elsewhere only the test's cleanup ends a child.
func dieWithParent(*exec.Cmd) {}
