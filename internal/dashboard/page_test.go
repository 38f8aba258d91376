package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	. "github.com/berth/berth/internal/engine/enginetest"
)

var screenshots = flag.String("screenshots", "", "a `folder` in which to save pictures of the page")

// browser is one tab of a real Chromium.
type browser struct {
	t   *testing.T
	tab context.Context
}

func open(t *testing.T, b *board) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skipf("needs Chromium: %v", err)
	}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)

	// Chromium's own sandbox does not start as root, or in most containers.
	allocator, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	tab, _ := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {})) // It only lacks the newest events.
	chromedp.ListenTarget(tab, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page threw %v", e.ExceptionDetails)
		case *log.EventEntryAdded:
			if e.Entry.Source == log.SourceSecurity {
				t.Errorf("the page broke its policy: %s", e.Entry.Text)
			}
		}
	})
	page := browser{t, tab}
	page.do(chromedp.Navigate(server.URL))
	return page
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a browser")
	}
}

func (b browser) do(actions ...chromedp.Action) {
	b.t.Helper()
	if err := chromedp.Run(b.tab, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) await(condition string) {
	b.t.Helper()
	if err := chromedp.Run(b.tab, chromedp.Poll(condition, nil, chromedp.WithPollingTimeout(time.Minute), chromedp.WithPollingInterval(50*time.Millisecond))); err != nil {
		var text string
		b.do(chromedp.Text("body", &text))
		b.t.Fatalf("waiting for %s: %v\n%.3000s", condition, err, text)
	}
}

func (b browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%s)?.innerText.includes(%s)", strconv.Quote(selector), strconv.Quote(text)))
}

func (b browser) awaitCount(selector string, count int) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%s).length === %d", strconv.Quote(selector), count))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(selector, chromedp.ByQuery))
}

func (b browser) enter(selector, value string) {
	b.t.Helper()
	b.do(chromedp.SetValue(selector, value, chromedp.ByQuery))
}

// picture saves the page in both colour schemes, if pictures were asked for.
func (b browser) picture(name string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		if *screenshots == "" {
			return
		}
		var png []byte
		b.do(emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}), chromedp.FullScreenshot(&png, 100))
		if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), png, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}

func TestPageShowsNodesQuotasAndExplanations(t *testing.T) {
	skipIfShort(t)
	page := open(t, newBoard(t, busyCluster(t, 12)...))
	page.awaitCount(".tile", 12)
	page.awaitText("#tree", "min 48 · share")
	page.awaitText("#queue", "invalid resource unit")
	page.enter("#node-grouping", "pool")
	page.awaitCount(".group", 2)

	page.click("#queue details summary")
	page.awaitText(".explanation", "like gpu-")
	page.picture("overview")

	page.click(".tile[value=gpu-00]")
	page.awaitText("dialog", "60% of card 0")
	page.awaitCount(".cpus span", 32)
	page.picture("node")
	page.click("dialog button")

	page.enter("#job-filter", "typo")
	page.awaitCount("#queue details", 1)
	page.do(chromedp.EmulateViewport(390, 800))
	page.await("document.documentElement.scrollWidth <= 390")
	page.picture("phone")
}

func TestPageFollowsTheClusterAndKeepsTextAsText(t *testing.T) {
	skipIfShort(t)
	const markup = `<img src=x onerror=alert(1)>`
	b := newBoard(t, Node("n", "cpu=1"))
	page := open(t, b)
	page.awaitText("#queue", "No jobs are waiting.")

	b.change(Node(markup, "cpu=1").Label(markup, markup), Quota(markup, "cpu=1", "cpu=1"), Pod(markup, "cpu=2").InQuota(markup))
	for _, part := range []string{"#map", "#tree", "#queue"} {
		page.awaitText(part, markup)
	}
	page.click("#queue summary")
	page.awaitText(".explanation", markup)
	page.click(".tile")
	page.awaitText("dialog .chips", markup)
	page.awaitCount("img", 1)

	b.change()
	page.awaitText("#alerts", "these figures are old: the server is down")
}

func TestPageAt5000Nodes(t *testing.T) {
	skipIfShort(t)
	page := open(t, newBoard(t, busyCluster(t, 5000)...))
	page.awaitCount(".small .tile", 5000)
	page.enter("#node-grouping", "pool")
	page.awaitText("#map", "1,250 nodes")
	page.picture("large")
	page.enter("#node-filter", "gpu-1249")
	page.awaitCount(".named .tile", 1)
	page.click(".tile")
	page.awaitText("dialog", "pool=gpu")
}
