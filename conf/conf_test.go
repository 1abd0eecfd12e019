package conf_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/text/encoding/unicode"

	"idmint/backends"
	"idmint/conf"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "IDMINT_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

type serveCommand struct{ conf.Settings }

// parse reads args and, unless it is empty, a config file with the given text.
func parse(t *testing.T, file string, args ...string) (*conf.Settings, error) {
	t.Helper()
	if file != "" {
		path := filepath.Join(t.TempDir(), "idmint.toml")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--config", path)
	}
	var root struct {
		Serve serveCommand `cmd:"" default:"withargs"`
	}
	_, err := kong.Must(&root, kong.Bind(&conf.Logging{})).Parse(args)
	return &root.Serve.Settings, err
}

func mustParse(t *testing.T, file string, args ...string) *conf.Settings {
	t.Helper()
	settings, err := parse(t, file, args...)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDefaults(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	s := mustParse(t, "")
	expect(t, []string{s.Listen, s.HTTP, s.DataDir}, []string{"127.0.0.1:6389", "127.0.0.1:6390", filepath.Join(state, "idmint")})
	expect(t, s.Lane(), backends.Lane{Index: 0, Count: 1, Block: 10000})
	expect(t, s.Horizon, 10*time.Minute)
	expect(t, s.AutoCreate && s.Workers.All(), true)
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	const file = "horizon = '1m'\nauto_create = false\nlane = '1/5'\nlane-peers = ['redis://a', 'redis://b']\nhttp = ''"
	s := mustParse(t, file)
	expect(t, s.Horizon, time.Minute)
	expect(t, s.AutoCreate, false)
	expect(t, s.HTTP, "")
	expect(t, s.LanePeers, []conf.Secret{"redis://a", "redis://b"})

	t.Setenv("IDMINT_HORIZON", "2m")
	t.Setenv("IDMINT_LANE_PEERS", "redis://c,redis://d")
	s = mustParse(t, file)
	expect(t, s.Horizon, 2*time.Minute)
	expect(t, s.LanePeers, []conf.Secret{"redis://c", "redis://d"})

	s = mustParse(t, file, "--horizon", "10m", "--auto-create", "--lane-peers", "redis://e")
	expect(t, s.Horizon, 10*time.Minute)
	expect(t, s.AutoCreate, true)
	expect(t, s.LanePeers, []conf.Secret{"redis://e"})
}

func TestPathsInTheFileStartAtTheFile(t *testing.T) {
	s := mustParse(t, "data_dir = 'data'")
	expect(t, s.DataDir, filepath.Join(filepath.Dir(s.Config), "data"))
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("max_keys = 7\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"\ufeffmax_keys = 7\r\n", utf16} {
		expect(t, mustParse(t, file).MaxKeys, 7)
	}
}

func TestBeyondLoopbackWithAPasswordOrConsent(t *testing.T) {
	mustParse(t, "", "--listen", "[::1]:1", "--http", "localhost:2")
	mustParse(t, "", "--listen", ":1", "--http", ":2", "--password", "x")
	mustParse(t, "", "--listen", ":1", "--no-auth")
	mustParse(t, "[[users]]\nname = 'a'\npassword = 'b'\nrole = 'read'", "--listen", ":1")
}

func TestMistakesAreNamedAndQuoteNoSecret(t *testing.T) {
	const user = "[[users]]\nname = 'a'\npassword = '5ecret'\n"
	for _, c := range []struct{ file, args, want string }{
		{args: "--mysql=", want: "--mysql (IDMINT_MYSQL) is set but empty"},
		{args: "--password=", want: "set but empty"},
		{args: "--data-dir=", want: "set but empty"},
		{args: "--config=/no/such/file", want: "no such file"},
		{args: "--password -5ecret", want: "starts with a dash"},
		{args: "--listen :6389", want: "--listen :6389 reaches beyond loopback"},
		{args: "--http 0.0.0.0:6390", want: "--http 0.0.0.0:6390 reaches beyond loopback"},
		{args: "--listen 6389", want: "HOST:PORT"},
		{args: "--mysql root:5ecret@host/db", want: "user:password@tcp"},
		{args: "--mysql mysql://root:5ecret@tcp(host)/db", want: "user:password@tcp"},
		{args: "--mysql root:5ecret@tcp(host)/", want: "with a database"},
		{args: "--mysql a:5ecret@tcp(h)/d --mirror-mysql b@tcp(h:3306)/d", want: "same database"},
		{args: "--publish-redis redis://:5ecret%@host", want: "not a Redis URL"},
		{args: "--lane 0/2 --lane-peers redis://a,:5ecret@b", want: "entry 2 of --lane-peers"},
		{args: "--lane-peers redis://a", want: "needs a lane"},
		{args: "--lane 5/5", want: "0/5 to 4/5"},
		{args: "--lane 0/0", want: "not a lane"},
		{args: "--lane-block 0", want: "--lane-block is 0"},
		{args: "--workers 0-1024", want: "within 0-1023"},
		{args: "--workers 9-3", want: "FIRST-LAST"},
		{args: "--workers 2-5 --lane 1/5", want: "holds no worker ID of lane 1/5"},
		{args: "--horizon 0s", want: "--horizon is 0s"},
		{args: "--tls-ca ca.pem", want: "both --tls-cert and --tls-key"},
		{args: "--tls-cert no.pem --tls-key no.key", want: "no.pem"},
		{file: "\n", want: "the file is empty"},
		{file: "mysql = ''", want: "set but empty"},
		{file: "\n\nlisen = 'x'", want: `line 3: unknown key "lisen"`},
		{file: "[server]\nlisten = 'x'", want: `line 1: unknown key "server"`},
		{file: "config = 'other.toml'", want: "line 1: unknown key"},
		{file: user + "rol = 'read'", want: `line 4: unknown key "users.rol"`},
		{file: user + "listen = 'x'", want: `line 4: unknown key "users.listen"; listen belongs above`},
		{file: "max_keys = 1\nmax-keys = 2", want: "line 2: max-keys is set twice"},
		{file: "max_keys = 1\nmax_keys = 2", want: "line 2"},
		{file: "\nhorizon = 600", want: "line 2: --horizon"},
		{file: "max_keys = 1.5", want: "line 1: --max-keys"},
		{file: "password = 1_000", want: "in quotes"},
		{file: "password = 5ecret", want: "line 1: not valid TOML"},
		{file: "log_level = 'loud'", want: "one of debug, info, warn, error"},
		{file: user + "role = 'root'", want: "one of admin, issue, read"},
		{file: user + "role = 'read'\nprefixes = []", want: "empty prefix"},
		{file: user + "role = 'read'\nprefixes = 'a'", want: "line 5"},
		{file: user + "role = 'read'\n" + user, want: `already a user "a"`},
		{file: "[[users]]\nname = 'a'", want: "needs a name and a password"},
		{file: "[[sequences]]\nstrict = true", want: "needs a glob"},
	} {
		_, err := parse(t, c.file, strings.Fields(c.args)...)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "5ecret") {
			t.Errorf("%q %s: got %v, want %q and no secret", c.file, c.args, err, c.want)
		}
	}
}

func TestAnEmptyVariableDoesNotSelectTheEmbeddedStore(t *testing.T) {
	t.Setenv("IDMINT_MYSQL", "")
	if _, err := parse(t, "mysql = 'root@tcp(h)/d'"); err == nil || !strings.Contains(err.Error(), "set but empty") {
		t.Fatalf("got %v", err)
	}
}

func TestPrintedSettingsHideSecrets(t *testing.T) {
	s := mustParse(t, "[[users]]\nname = 'a'\npassword = '5ecret'\nrole = 'read'",
		"--password=5ecret", "--mysql=a:5ecret@tcp(h)/d", "--lane=0/2", "--lane-peers=redis://:5ecret@h")
	expect(t, string(s.Password)+string(s.Users[0].Password), "5ecret5ecret")
	encoded, err := json.Marshal(s)
	if text := fmt.Sprintf("%v %+v %#v %s", s, s, s, encoded); err != nil || strings.Contains(text, "5ecret") {
		t.Fatal(text, err)
	}
}

func TestTheExampleFileShowsTheDefaults(t *testing.T) {
	example := mustParse(t, read(t, "idmint.example.toml"))
	example.Config = ""
	expect(t, example, mustParse(t, ""))
}

func TestTheExamplesInTheExampleFileAreValid(t *testing.T) {
	file := regexp.MustCompile(`(?m)^#([a-z\[])`).ReplaceAllString(read(t, "idmint.example.toml"), "$1")
	s := mustParse(t, file, "--lane=0/2", "--tls-cert=", "--tls-key=", "--tls-ca=")
	expect(t, s.Users, []conf.User{{Name: "checkout", Password: "change-me", Role: "issue", Prefixes: []string{"orders:", "welcome"}}})
	expect(t, s.Sequences, []conf.SequenceRule{{Match: "invoice:*", Strict: true}, {Match: "daily:*", Step: 100, IgnoreExpire: true}})
}

func TestEverySettingHasItsVariableAndIsDocumented(t *testing.T) {
	example, manual := read(t, "idmint.example.toml"), read(t, "../docs/configuration.md")
	for _, flag := range kong.Must(&serveCommand{}, kong.NoDefaultHelp()).Model.Flags {
		key := strings.ReplaceAll(flag.Name, "-", "_")
		expect(t, flag.Envs, []string{"IDMINT_" + strings.ToUpper(key)})
		if key != "config" && !regexp.MustCompile(`(?m)^#?`+key+` = `).MatchString(example) {
			t.Errorf("the example file lacks %s", key)
		}
		row := "| `--" + flag.Name + "` |"
		if flag.HasDefault {
			row += " `" + flag.Default + "` |"
		}
		if !strings.Contains(manual, row) {
			t.Errorf("docs/configuration.md lacks the row %s", row)
		}
	}
}
