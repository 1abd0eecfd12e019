package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// newProgress returns a bar on stderr that shows only if that is a terminal. A total of -1 is unknown.
func newProgress(doing string, total int64) *progressbar.ProgressBar {
	out := io.Discard
	if isTerminal(os.Stderr) {
		out = os.Stderr
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(out),
		progressbar.OptionSetSpinnerChangeInterval(0), // the spinner's own goroutine races with Add
		progressbar.OptionSetDescription(doing),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
