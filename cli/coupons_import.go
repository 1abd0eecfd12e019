package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"idmint/coupon/codefile"
)

type couponsImportCommand struct {
	Pool string `arg:"" help:"The pool; it is created if need be."`
	File string `arg:"" help:"One code a line, or CSV or TSV with a column named code; - is stdin."`

	Column   string `xor:"header" placeholder:"NAME" help:"The header of the column of codes, if it is not code."`
	NoHeader bool   `xor:"header" help:"Every line is a code, even one that reads like a header."`
	Verbatim bool   `help:"Accept codes that look like a spreadsheet's damage, such as 1.5E+10."`
	DryRun   bool   `help:"Print the codes that the file holds, and import nothing."`
	serverFlags
}

const (
	// uploadCodes is how many codes go into one command. The server loads long runs fastest.
	uploadCodes = 100_000
	// uploadInterval keeps the server from giving up on an import from a slow pipe.
	uploadInterval = 10 * time.Second
)

func (c *couponsImportCommand) Run(ctx context.Context, out io.Writer) error {
	file := os.Stdin
	if c.File != "-" {
		var err error
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	if c.DryRun {
		return c.list(ctx, file, out)
	}
	server, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	id, summary, err := c.stage(ctx, server, file)
	if err != nil {
		return fmt.Errorf("%w (nothing was imported)", err)
	}
	printNotes(summary)
	b, err := server.askBatch(ctx, "COUPON.IMPORT", "COMMIT", id)
	if err != nil {
		return fmt.Errorf("committing batch %s: %w; it is safe to run this import again", id, err)
	}
	if b, err = server.awaitLive(ctx, b); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "batch %s is %s: %d new codes in pool %q; %d already known or repeated\n",
		b.ID, b.State, b.Count, c.Pool, summary.Codes-b.Count)
	return err
}

func (c *couponsImportCommand) list(ctx context.Context, file io.Reader, out io.Writer) error {
	buffered := bufio.NewWriter(out)
	summary, err := c.read(ctx, file, func(code string) error {
		_, err := fmt.Fprintln(buffered, code)
		return err
	})
	printNotes(summary)
	return errors.Join(err, buffered.Flush())
}

// stage uploads the file into a batch that is not live yet, and gives that batch up if it fails.
func (c *couponsImportCommand) stage(ctx context.Context, server *client, file *os.File) (string, codefile.Summary, error) {
	total, err := c.precheck(ctx, file)
	if err != nil {
		return "", codefile.Summary{}, err
	}
	// Sent again after a lost reply, BEGIN would start a second batch.
	id, err := server.once.Do(ctx, "COUPON.IMPORT", "BEGIN", c.Pool).Text()
	if err != nil {
		return "", codefile.Summary{}, err
	}
	summary, err := c.upload(ctx, server, id, file, total)
	if err != nil {
		abort(ctx, server, id)
	}
	return id, summary, err
}

// precheck reads a regular file once, so that a fault in it leaves no trace on the server.
// It returns the number of codes, or -1 for a pipe.
func (c *couponsImportCommand) precheck(ctx context.Context, file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return -1, err
	}
	progress := newProgress("checking", max(info.Size(), 1))
	defer progress.Close()
	whole := io.TeeReader(io.NewSectionReader(file, 0, info.Size()), progress)
	summary, err := c.read(ctx, whole, func(string) error { return nil })
	return summary.Codes, err
}

func (c *couponsImportCommand) upload(ctx context.Context, server *client, id string, file io.Reader, total int64) (codefile.Summary, error) {
	progress := newProgress("uploading", total)
	defer progress.Close()
	const fixedArgs = 3
	args, sent := []any{"COUPON.IMPORT", "ADD", id}, time.Now()
	flush := func() error {
		if len(args) == fixedArgs {
			return nil
		}
		err := server.Do(ctx, args...).Err()
		_ = progress.Add(len(args) - fixedArgs)
		args, sent = args[:fixedArgs], time.Now()
		return err
	}
	summary, err := c.read(ctx, file, func(code string) error {
		if args = append(args, code); len(args) < fixedArgs+uploadCodes && time.Since(sent) < uploadInterval {
			return nil
		}
		return flush()
	})
	if err != nil {
		return summary, err
	}
	return summary, flush()
}

// read passes on the file's codes. An interrupt ends it even while it waits for a pipe.
func (c *couponsImportCommand) read(ctx context.Context, file io.Reader, each func(code string) error) (codefile.Summary, error) {
	input, feed := io.Pipe()
	defer input.Close()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(context.Cause(ctx)) })()
	go func() {
		_, err := io.Copy(feed, file)
		feed.CloseWithError(err)
	}()
	summary, err := codefile.Read(input, codefile.Options{Column: c.Column, NoHeader: c.NoHeader, Verbatim: c.Verbatim}, each)
	if err != nil {
		return summary, fmt.Errorf("%s: %w", c.File, err)
	}
	return summary, nil
}

// abort frees the batch's codes now. If it fails, the server does so once the batch has been idle for long enough.
func abort(ctx context.Context, server *client, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := server.Do(ctx, "COUPON.IMPORT", "ABORT", id).Err(); err != nil {
		fmt.Fprintf(os.Stderr, "batch %s still holds the uploaded codes (%v); send COUPON.IMPORT ABORT %s before importing them again\n", id, err, id)
	}
}

func printNotes(summary codefile.Summary) {
	for _, note := range summary.Notes {
		fmt.Fprintln(os.Stderr, "note:", note)
	}
}
