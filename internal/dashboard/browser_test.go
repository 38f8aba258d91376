package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	stdlog "log"
	"net/http"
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
	"k8s.io/apimachinery/pkg/util/wait"
)

var (
	screenshots = flag.String("screenshots", "", "a `folder` in which to save pictures of the page")
	pageFolder  = flag.String("page", "", "a `folder` to serve in place of the page that is built in")
)

// browser is one tab of a real Chromium.
type browser struct {
	t   *testing.T
	tab context.Context
}

// open shows the page at an address such as "?view=nodes". It is served over HTTPS, as a team's is.
func open(t *testing.T, board http.Handler, address string) browser {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a browser")
	}
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skipf("needs Chromium: %v", err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", board)
	if *pageFolder != "" {
		routes.Handle("/{file}", http.FileServer(http.Dir(*pageFolder)))
	}
	server := httptest.NewUnstartedServer(routes)
	server.Config.ErrorLog = stdlog.New(io.Discard, "", 0) // Chromium hangs up on a certificate before it ignores the error.
	server.StartTLS()
	t.Cleanup(server.Close)

	// Chromium's own sandbox does not start as root, or in most containers.
	allocator, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.IgnoreCertErrors, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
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
	page.do(chromedp.Navigate(server.URL + "/" + address))
	return page
}

func (b browser) do(actions ...chromedp.Action) {
	b.t.Helper()
	if err := chromedp.Run(b.tab, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// await goes on through reloads, during which a condition cannot be evaluated.
func (b browser) await(condition string) {
	b.t.Helper()
	var last error
	if wait.PollUntilContextTimeout(b.tab, 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (holds bool, _ error) {
		last = chromedp.Run(b.tab, chromedp.Evaluate("Boolean("+condition+")", &holds))
		return holds, nil
	}) != nil {
		b.t.Fatalf("waiting for %s: %v\n%s", condition, last, b.state())
	}
}

// expect is for what must hold at once.
func (b browser) expect(condition string) {
	b.t.Helper()
	var holds bool
	if b.do(chromedp.Evaluate("Boolean("+condition+")", &holds)); !holds {
		b.t.Errorf("want %s\n%s", condition, b.state())
	}
}

func (b browser) state() (text string) {
	b.t.Helper()
	b.do(chromedp.Evaluate("location.href + '\\n' + document.body.innerText.slice(0, 2000)", &text))
	return text
}

func (b browser) run(script string) {
	b.t.Helper()
	b.do(chromedp.Evaluate("{"+script+"}; undefined", nil))
}

func (b browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%s)?.innerText.includes(%s)", strconv.Quote(selector), strconv.Quote(text)))
}

func (b browser) awaitCount(selector string, count int) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%s).length === %d", strconv.Quote(selector), count))
}

// middleOf scrolls to an element once it is there.
func (b browser) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
	var point [2]float64
	b.do(chromedp.Evaluate(fmt.Sprintf(`(element => {
		element.scrollIntoView({block: "nearest"});
		const box = element.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`, selector), &point))
	return point[0], point[1]
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.middleOf(selector)))
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b browser) choose(menu, value string) {
	b.t.Helper()
	b.awaitCount("select[name="+menu+"]", 1)
	b.run(fmt.Sprintf(`const menu = document.querySelector("select[name=%s]"); menu.value = %q; menu.dispatchEvent(new Event("change", {bubbles: true}))`, menu, value))
}

func (b browser) search(text string) {
	b.t.Helper()
	b.run(`document.querySelector("#search").focus(); document.querySelector("#search").select()`)
	b.press(text)
}

// reload returns once the old page has gone.
func (b browser) reload() {
	b.t.Helper()
	b.run("window.old = true; location.reload()")
	b.await("!window.old")
}

// picture saves the page in both colour schemes, if pictures were asked for.
func (b browser) picture(name string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		if *screenshots == "" {
			return
		}
		var png []byte
		b.run("scrollTo(0, 0)")
		b.do(emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}), chromedp.FullScreenshot(&png, 100))
		if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), png, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}
