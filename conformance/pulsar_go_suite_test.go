package conformance

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/squall/squall/cmd/squall/servetest"
)

const (
	goClientModule = "github.com/apache/pulsar-client-go"
	// suiteURLVariable tells a process of the suite where its server is.
	suiteURLVariable = "SQUALL_PULSAR_URL"
	// suiteLanes is how many of the suite's tests run at once. Most of their time is spent asleep.
	suiteLanes = 8
	// suiteConfig has the limit that the client's integration-tests/conf/standalone.conf gives Pulsar.
	suiteConfig = "broker.max-message: 1048576"
)

// tightDeadlines are the tests that allow a request only 100 to 200 ms. They run last, one at a time.
var tightDeadlines = []string{"TestBatchMessageFlushing", "TestWaitForExclusiveProducer"}

// racesItself starts a goroutine, and must cancel a context before that runs. No broker is involved.
const racesItself = "TestMemLimitContextCancel"

// sweepsItself reconnects just as the client sweeps its idle connections, which closes one that is still in its
// handshake. The client then logs sweptHandshake, where a broker that hung up would give EOF.
const (
	sweepsItself   = "TestAutoCloseIdleConnection"
	sweptHandshake = `"Failed to perform initial handshake" error="unable to read frame size: connection closed"`
	sweepAttempts  = 4
)

// TestGoClientsOwnSuite runs the tests of pulsar-client-go's main package, each in its own process and against
// a new server. Only the addresses in them are changed. It is not parallel, since it keeps the cores busy itself.
func TestGoClientsOwnSuite(t *testing.T) {
	dir := copySuite(t)
	binary := filepath.Join(dir, "suite.test")
	// With -trimpath, the build cache serves a copy in another folder.
	output(t, dir, "go", "test", "-c", "-trimpath", "-vet=off", "-o", binary)
	names := strings.Fields(output(t, dir, binary, "-test.list=^Test"))
	leftOut := readLeftOut(t)
	require.Subset(t, names, slices.Collect(maps.Keys(leftOut)), "a test that is left out does not exist")

	waiting := make(chan string)
	var lanes sync.WaitGroup
	for range suiteLanes {
		lanes.Go(func() {
			for name := range waiting {
				t.Run(name, func(t *testing.T) { runSuiteTest(t, binary, name, leftOut[name]) })
			}
		})
	}
	for _, name := range names {
		if !slices.Contains(tightDeadlines, name) {
			waiting <- name
		}
	}
	close(waiting)
	lanes.Wait()
	for _, name := range tightDeadlines {
		t.Run(name, func(t *testing.T) { runSuiteTest(t, binary, name, "") })
	}
}

func runSuiteTest(t *testing.T, binary, name, reasonToSkip string) {
	if reasonToSkip != "" {
		t.Skip(reasonToSkip)
	}
	printed, err := attemptSuiteTest(t, binary, name)
	for range sweepAttempts - 1 {
		if err != nil && name == sweepsItself && strings.Contains(printed, sweptHandshake) {
			printed, err = attemptSuiteTest(t, binary, name)
		}
	}
	require.NoError(t, err, "%s", printed)
	require.Contains(t, printed, "--- PASS: "+name+" ", "it skipped itself")
}

func attemptSuiteTest(t *testing.T, binary, name string) (string, error) {
	server := servetest.Start(t, t.TempDir(), suiteConfig)
	test := exec.Command(binary, "-test.run=^"+name+"$", "-test.timeout=2m", "-test.v")
	if name == racesItself {
		test.Args = append(test.Args, "-test.cpu=1")
	}
	test.Dir = filepath.Dir(binary)
	test.Env = append(os.Environ(), suiteURLVariable+"=pulsar://"+server.Pulsar)
	printed, err := test.CombinedOutput()
	return string(printed), err
}

var (
	brokerURL = regexp.MustCompile(`"pulsar://localhost:6650"`)
	// urlConstants opens the blocks that declare the broker's URL.
	urlConstants = regexp.MustCompile(`const (\(\s+(serviceURL|adminURL) )`)
	otherPorts   = regexp.MustCompile(`(localhost|127\.0\.0\.1):(6651|8080|8081|8443)`)
)

// copySuite copies the client from the module cache, and returns the folder of its main package. The copy takes
// the broker's URL from the environment. The admin and TLS ports become text that no client can dial.
func copySuite(t *testing.T) string {
	source := strings.TrimSpace(output(t, ".", "go", "list", "-m", "-f", "{{.Dir}}", goClientModule))
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(source)))
	dir := filepath.Join(root, "pulsar")
	files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
	require.NoError(t, err)
	fileWithDefaultAdminURL := filepath.Join(root, "pulsaradmin", "pkg", "admin", "admin.go")
	for _, file := range append(files, fileWithDefaultAdminURL) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		text = brokerURL.ReplaceAll(text, []byte("squallURL"))
		text = urlConstants.ReplaceAll(text, []byte("var $1"))
		text = otherPorts.ReplaceAll(text, []byte("$1:none"))
		require.NoError(t, os.WriteFile(file, text, 0o600))
	}
	declaration := `package pulsar; import "os"; var squallURL = os.Getenv("` + suiteURLVariable + `")`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "squall_test.go"), []byte(declaration), 0o600))
	return dir
}

// readLeftOut gives the reason for each test that is not run. In the file, a paragraph is a reason and its tests.
func readLeftOut(t *testing.T) map[string]string {
	text, err := os.ReadFile("testdata/pulsar_go_left_out.txt")
	require.NoError(t, err)
	reasons := map[string]string{}
	for paragraph := range strings.SplitSeq(string(text), "\n\n") {
		reason, names, _ := strings.Cut(paragraph, "\n")
		for name := range strings.FieldsSeq(names) {
			reasons[name] = reason
		}
	}
	return reasons
}

func output(t *testing.T, dir, program string, args ...string) string {
	var complaints strings.Builder
	command := exec.Command(program, args...)
	command.Dir = dir
	command.Stderr = &complaints
	printed, err := command.Output()
	require.NoError(t, err, "%s", &complaints)
	return string(printed)
}
