//go:build bench && linux

package bench

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"idmint/testenv"
)

// cores are the two processors of a run: all that serves shares one, and the load has the other.
type cores struct{ server, load unix.CPUSet }

// splitCores moves this process to the load's core until the test ends.
func splitCores(t *testing.T) cores {
	testenv.Binary(t) // built while every core is free
	var allowed unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &allowed))
	var ids []int
	for id := 0; len(ids) < allowed.Count(); id++ {
		if allowed.IsSet(id) {
			ids = append(ids, id)
		}
	}
	if len(ids) < 2 {
		t.Fatal("the benchmark needs two cores: one for the server and one for the load")
	}
	var split cores
	split.server.Set(ids[len(ids)-1])
	split.load.Set(ids[0])
	// A second P lets the proxy's goroutines run while the generator keeps its own.
	runtime.GOMAXPROCS(2)
	moveSelf(t, &split.load)
	t.Cleanup(func() {
		moveSelf(t, &allowed)
		runtime.SetDefaultGOMAXPROCS()
	})
	return split
}

// onServerCore runs start there, so that the processes it starts see one CPU from their first instruction.
func (c cores) onServerCore(t *testing.T, start func()) {
	moveSelf(t, &c.server)
	defer moveSelf(t, &c.load)
	start()
}

// moveSelf repeats until no thread needed moving, since one may be born during a pass.
func moveSelf(t *testing.T, to *unix.CPUSet) {
	for moved := true; moved; {
		moved = false
		threads, err := os.ReadDir("/proc/self/task")
		check(t, err)
		for _, thread := range threads {
			id, err := strconv.Atoi(thread.Name())
			check(t, err)
			var now unix.CPUSet
			if unix.SchedGetaffinity(id, &now) == nil && now != *to {
				moved = unix.SchedSetaffinity(id, to) == nil || moved
			}
		}
	}
}

// cpuTime returns the user and system time that the processes have used, to the nanosecond.
func cpuTime(t *testing.T, pids ...int) time.Duration {
	const schedulerClock = 2
	var total time.Duration
	for _, pid := range pids {
		var used unix.Timespec
		check(t, unix.ClockGettime(int32(^pid<<3|schedulerClock), &used))
		total += time.Duration(used.Nano())
	}
	return total
}

// usage is what a stretch of work cost.
type usage struct{ elapsed, serverCPU, loadCPU time.Duration }

func meter(t *testing.T, pids []int, work func()) usage {
	runtime.GC()
	server, load, start := cpuTime(t, pids...), cpuTime(t, os.Getpid()), time.Now()
	work()
	return usage{time.Since(start), cpuTime(t, pids...) - server, cpuTime(t, os.Getpid()) - load}
}

// peakMemory returns the sum of the processes' highest resident sizes, in bytes.
func peakMemory(t *testing.T, pids ...int) float64 {
	var total float64
	for _, pid := range pids {
		total += procBytes(t, fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
	}
	return total
}

func procBytes(t *testing.T, path, name string) float64 {
	var kibibytes float64
	_, err := fmt.Sscan(procField(t, path, name), &kibibytes)
	check(t, err)
	return kibibytes * 1024
}

func procField(t *testing.T, path, name string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	found := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text)
	if found == nil {
		return "unknown"
	}
	return string(found[1])
}

func hardware(t *testing.T) string {
	var system unix.Utsname
	check(t, unix.Uname(&system))
	return fmt.Sprintf("%s, %d cores, %.0f GiB, Linux %s, %s", procField(t, "/proc/cpuinfo", "model name"),
		runtime.NumCPU(), procBytes(t, "/proc/meminfo", "MemTotal")/(1<<30),
		regexp.MustCompile(`^[\d.]+`).Find(system.Release[:]), runtime.Version())
}

// profiled runs work. With -profile it records the process meanwhile, as NAME.perf and NAME.txt.
func profiled(t *testing.T, pid int, work func()) {
	if *profileDir == "" {
		work()
		return
	}
	check(t, os.MkdirAll(*profileDir, 0o750))
	base := filepath.Join(*profileDir, filepath.Base(t.Name()))
	// perf records for as long as cat lives, and cat's echo says that it has begun.
	record := exec.CommandContext(t.Context(), "perf", "record", "-q", "-g", "-o", base+".perf", "-p", strconv.Itoa(pid), "--", "cat")
	record.Stderr = os.Stderr
	in, err := record.StdinPipe()
	check(t, err)
	out, err := record.StdoutPipe()
	check(t, err)
	check(t, record.Start())
	_, err = io.WriteString(in, "\n")
	check(t, err)
	_, err = out.Read(make([]byte, 1))
	check(t, err)
	work()
	check(t, in.Close())
	check(t, record.Wait())
	report, err := exec.CommandContext(t.Context(), "perf", "report", "-i", base+".perf",
		"--stdio", "--no-children", "-g", "none", "-q", "--sort", "symbol", "--percent-limit", "0.3").Output()
	check(t, err)
	check(t, os.WriteFile(base+".txt", regexp.MustCompile(`[\s-]+\n`).ReplaceAll(report, []byte("\n")), 0o600))
	t.Logf("profile in %s.txt and .perf", base)
}
