package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"
)

// resolvePaths makes every path absolute. One from the file is relative to the file,
// so that a start from another folder finds the same store.
func (s *Settings) resolvePaths(flags flagSet) error {
	for _, name := range []string{"data-dir", "unix", "tls-cert", "tls-key", "tls-ca"} {
		flag := flags[name]
		path := flag.Target.String()
		if path == "" {
			continue
		}
		if flag.source == fromFile && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			path = filepath.Join(filepath.Dir(s.Config), path)
		}
		flag.Target.SetString(kong.ExpandPath(path))
	}
	if s.DataDir != "" {
		return nil
	}
	state, err := stateDir()
	if err != nil {
		return fmt.Errorf("no default data directory (%w); set --data-dir", err)
	}
	s.DataDir = filepath.Join(state, "idmint")
	return nil
}

// stateDir returns where this system keeps a user's lasting program data.
func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir()
	case "windows":
		return os.UserCacheDir() // %LocalAppData%; a roaming profile would clone the store
	default:
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".local", "state"), err
	}
}
