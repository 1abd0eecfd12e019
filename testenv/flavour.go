package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// flavour is the programs of one installation of MariaDB or MySQL.
type flavour struct {
	server, client, dump, installer string
	dumpArgs, installerArgs         []string
}

func installedFlavour(t testing.TB) flavour {
	t.Helper()
	if mysqld := os.Getenv("IDMINT_TEST_MYSQLD"); mysqld != "" {
		bin := filepath.Dir(mysqld)
		return flavour{
			server: mysqld, client: filepath.Join(bin, "mysql"),
			dump: filepath.Join(bin, "mysqldump"), dumpArgs: []string{"--set-gtid-purged=OFF"},
			installer: mysqld, installerArgs: []string{"--initialize-insecure"},
		}
	}
	return flavour{
		server: Program(t, "mariadbd"), client: Program(t, "mariadb"), dump: Program(t, "mariadb-dump"),
		installer:     Program(t, "mariadb-install-db"),
		installerArgs: []string{"--auth-root-authentication-method=normal", "--skip-test-db"},
	}
}

// newDataDir copies an empty data directory to dir. Making one takes seconds, so it is cached.
func (f flavour) newDataDir(t testing.TB, dir string) {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	version := sha256.Sum256([]byte(Output(t, exec.Command(f.server, "--no-defaults", "--version"))))
	template := filepath.Join(cache, "idmint", "empty-databases", fmt.Sprintf("%x", version[:8]))
	must(t, os.MkdirAll(filepath.Dir(template), 0o700))

	lock := flock.New(template + ".lock")
	must(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(template); err != nil {
		f.install(t, template)
	}
	must(t, lock.Unlock())
	must(t, os.CopyFS(dir, os.DirFS(template)))
}

func (f flavour) install(t testing.TB, dir string) {
	t.Helper()
	partial := dir + ".partial"
	must(t, os.RemoveAll(partial))
	args := append(serverArgs(partial), "--tmpdir="+tempDir(t))
	Output(t, exec.Command(f.installer, append(args, f.installerArgs...)...))
	// Without this file each copy draws a server UUID of its own.
	must(t, os.RemoveAll(filepath.Join(partial, "auto.cnf")))
	must(t, os.Rename(partial, dir))
}

func serverArgs(dataDir string) []string {
	args := []string{"--no-defaults", "--datadir=" + dataDir}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	return args
}
