package dashboard_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestPageGivesEverythingAnAddress(t *testing.T) {
	page := open(t, newBoard(t, busyCluster(t)...), "")
	page.awaitCount(".tile", 12)
	page.awaitText("#tree", "max 1500Gi")
	page.awaitText("#tree", "5 borrowed")
	page.awaitText("#queue", "invalid resource unit")
	page.awaitText("#timeline", "speech/pretrain")
	page.awaitText("#queue .start", "promised")
	page.picture("overview")

	for _, step := range []struct{ picture, link, address, text string }{
		{"job", "#queue a[href$=distill]", "?job=PodGroup/speech/distill", "What stands in the way"},
		{"node", ".tile[data-node=gpu-00]", "?node=gpu-00", "100% of card 0"},
		{"quota", "#tree a[href$=speech]", "?quota=speech", "GPU-hours"},
	} {
		page.click(step.link)
		page.awaitText("#details", step.text)
		page.expect(fmt.Sprintf("location.search === %q", step.address))
		page.reload()
		page.awaitText("#details", step.text)
		page.picture(step.picture)
		page.run("history.back()")
		page.await("location.search === '' && document.querySelector('#details').hidden && document.querySelector('#queue')")
	}

	page.search("job/sweep")
	page.awaitCount("#queue tbody tr", 1)
	page.reload()
	page.awaitCount("#queue tbody tr", 1)
	page.expect("document.querySelector('#search').value === 'job/sweep'")
	page.run("history.back()")
	page.await("document.querySelector('#search').value === '' && document.querySelector('#summary')")

	page.click("#views a[href$=timeline]")
	page.awaitText("#timeline", "no declared end")
	page.awaitCount("#timeline i:is(.held, .promised, .booked, .maintenance)", 4)
	page.picture("timeline")
}

func TestPageCountsFreeGPUs(t *testing.T) {
	idle := func(name string, gpus int) NodeBuilder { return Node(name, fmt.Sprintf("cpu=32,%s=%d", gpu, gpus)) }
	page := open(t, newBoard(t, append(heldCluster(), idle("a-one", 1), idle("b-two", 2), idle("c-closed", 2).With(cordon))...), "")
	page.awaitText("#summary", "3 free")
	page.awaitText("#summary", "5 held")
	page.awaitText(".tile[data-node=gpu-2]", "4 held")

	const tiles = "[...document.querySelectorAll('.tile')].map(tile => tile.dataset.node).join()"
	page.click("#summary a[href*=free]")
	page.await(tiles + " === 'b-two,a-one'")
	page.choose("show", "free-2")
	page.reload()
	page.await(tiles + " === 'b-two'")
}

func TestRefreshDisturbsNothing(t *testing.T) {
	b := newBoard(t, longQueue(80)...)
	page := open(t, b, "")
	page.awaitCount("#queue tbody tr", 80)
	page.run(`window.link = document.querySelector("a[href$=wait-040]");
		link.focus();
		link.scrollIntoView({block: "center"});
		getSelection().selectAllChildren(link.closest("tr"));
		window.before = {top: link.getBoundingClientRect().top, text: String(getSelection())}`)
	page.expect("scrollY > 1800 && before.text.includes('wait-040')")

	// The row's number and age both change.
	b.add(Pod("urgent", "cpu=2").Priority(9))
	page.awaitText("#queue", "urgent")
	page.expect("document.activeElement === link")
	page.expect("Math.abs(link.getBoundingClientRect().top - before.top) <= 1")
	page.expect("String(getSelection()) === before.text")

	// The answers of a refresh arrive between the press and the release.
	page.run("getSelection().removeAllRanges(); performance.clearResourceTimings()")
	x, y := page.middleOf("a[href$=wait-042]")
	page.do(chromedp.MouseEvent(input.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.add(Pod("more-urgent", "cpu=2").Priority(10))
	page.await(`performance.getEntriesByType("resource").map(entry => entry.name).join().match(/api.jobs.*api.status/)`)
	page.do(chromedp.MouseEvent(input.MouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	page.awaitText("#details h2", "wait-042")
	page.awaitText("#queue", "more-urgent")

	page.press(kb.Escape)
	page.await("document.activeElement.textContent === 'default/wait-042'")
}

func TestPageSearchesAndGoesPastRow100(t *testing.T) {
	stray := Pod("stray", "cpu=1").With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "yunikorn" })
	objects := append(heldCluster(), stray)
	for i := range 130 {
		objects = append(objects, Pod(fmt.Sprintf("wait-%03d", i), "cpu=64"))
	}
	page := open(t, newBoard(t, objects...), "?view=queue")
	page.awaitCount("#queue tbody tr", 100)
	page.click(".pager a[href*=page]")
	page.awaitText(".pager", "101–131 of 131")

	for _, step := range [][2]string{{"job/trainer", "default/team"}, {"stray", `names the scheduler "yunikorn"`}, {"b9qwz", "default/team"}, {"wait-129", "default/wait-129"}} {
		page.search(step[0])
		page.await(fmt.Sprintf("document.querySelectorAll('#queue tbody tr').length === 1 && document.querySelector('#queue').innerText.includes(%q)", step[1]))
	}
	page.click("#views a")
	page.search("gpu-2")
	page.awaitCount(".tile", 1)
}

func TestRefusedSearchLeavesThePageLive(t *testing.T) {
	page := open(t, newBoard(t, longQueue(3)...), "?view=queue&q="+strings.Repeat("x", 257))
	page.awaitText("#main", "A search may have at most 256 bytes.")
	page.expect("document.querySelector('.state.live') && !document.querySelector('#warning p')")
}

func TestPageRoundsPromisesUp(t *testing.T) {
	page := open(t, newBoard(t, longQueue(1)...), "")
	page.run(`import("./format.js").then((module) => { window.format = module })`)
	page.await("window.format")
	for promised, shown := range map[string]string{"13:00:00": "13:00:00", "13:00:01": "13:01:00", "23:59:59": "24:00:00"} {
		page.expect(fmt.Sprintf(`format.momentBy("2030-01-01T%sZ", 0) === format.moment("2030-01-01T%sZ", 0)`, promised, shown))
	}
}

func TestPageSaysWhenItsFiguresAreOld(t *testing.T) {
	b := newBoard(t, longQueue(80)...)
	var silent atomic.Bool
	page := open(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if silent.Load() && strings.HasPrefix(req.URL.Path, "/api/") {
			<-req.Context().Done()
			return
		}
		b.ServeHTTP(w, req)
	}), "?node=small")
	const live = "document.querySelector('.state.live') && !document.querySelector('#warning p')"
	page.await(live)
	page.awaitCount("#queue tbody tr", 80)
	page.run("scrollTo(0, 2000)")

	b.cutOff(errors.New("the API server has not answered"))
	page.awaitText("#warning", "These figures are old. The API server has not answered.")
	page.expect("!document.querySelector('.state.live') && scrollY === 2000")
	page.expect("document.elementFromPoint(innerWidth - 100, innerHeight - 10).closest('#warning')")
	page.picture("old")
	b.cutOff(nil)
	page.await(live)

	silent.Store(true)
	page.awaitText("#warning", "The dashboard's server has not answered within")
	silent.Store(false)
	page.await(live)
}

func TestTheMapIsOneStopByKeyboard(t *testing.T) {
	page := open(t, newBoard(t, busyCluster(t)...), "?resource=cpu")
	page.awaitCount(".tile", 12)
	page.run("document.querySelector('select[name=group]').focus()")
	for _, step := range [][2]string{{kb.Tab, "cpu-00"}, {kb.ArrowRight, "cpu-01"}, {kb.ArrowDown, "gpu-01"}, {kb.End, "gpu-07"}} {
		page.press(step[0])
		page.expect(fmt.Sprintf("document.activeElement.dataset.node === %q", step[1]))
	}
	page.press(kb.Enter)
	page.awaitText("#details", "It is cordoned")
	page.press(kb.Escape + kb.ArrowLeft)
	page.expect("document.activeElement.dataset.node === 'gpu-06'")
	page.press(kb.Tab)
	page.expect("document.activeElement.closest('#quotas')")
}

func TestPageOnAPhone(t *testing.T) {
	const long = "gke-production-europe-west4-a100-pool-7f3c9d21-"
	objects := append(busyCluster(t), Node(long+"k2xq", "cpu=4"), Node(long+"m8zt", "cpu=4"))
	page := open(t, newBoard(t, objects...), "")
	page.do(chromedp.EmulateViewport(360, 780))
	const (
		fits = "document.documentElement.scrollWidth <= 360 && [...document.querySelectorAll('aside, .name')].every(e => e.scrollWidth <= e.clientWidth)"
		// Outside names, each number is drawn in one piece with its unit.
		numbersAreWhole = `[...document.querySelectorAll("body :not(.name, option)")].flatMap(e => [...e.childNodes]).filter(node => node instanceof Text).every(text =>
			[...text.data.matchAll(/\d[\d.,:]*[a-zA-Z%]*/g)].every(found => {
				const range = new Range();
				range.setStart(text, found.index);
				range.setEnd(text, found.index + found[0].length);
				return new Set([...range.getClientRects()].filter(box => box.width > 0).map(box => box.top)).size <= 1;
			}))`
	)
	page.awaitText("#map", long+"m8zt")
	page.awaitCount("#queue, .chart", 2)
	page.expect(fits)
	page.expect(numbersAreWhole)
	page.picture("phone")

	page.click("#queue a[href$=sweep]")
	page.awaitText("#details", "What stands in the way")
	page.expect(fits)
	page.expect(numbersAreWhole)
	page.picture("phone-job")
}

func TestPageKeepsTextAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	b := newBoard(t, Node("n", "cpu=1"))
	page := open(t, b, "")
	page.awaitText("#jobs", "No jobs are waiting.")

	b.add(Node(markup, "cpu=1").Label(markup, markup), Quota(markup, "cpu=1", "cpu=1"), Pod(markup, "cpu=2").InQuota(markup))
	for _, part := range []string{"#map", "#tree", "#queue"} {
		page.awaitText(part, markup)
	}
	page.click("#queue a")
	page.awaitText(".explanation", markup)
	page.click(".tile")
	page.awaitText("#details .chips", markup)
	page.awaitCount("img", 1)
}

func TestPageAt5000Nodes(t *testing.T) {
	var objects []Object
	for i := range 5000 {
		name := fmt.Sprintf("node-%04d", i)
		objects = append(objects, Node(name, "cpu=32").Label("zone", fmt.Sprint("zone-", i%4)), Pod(name, fmt.Sprint("cpu=", 1+i*7%32)).On(name))
	}
	page := open(t, newBoard(t, objects...), "?view=nodes&group=zone")
	page.awaitCount(".small .tile", 5000)
	page.awaitText("#map", "1,250 nodes")
	page.picture("large")
	page.search("node-1249")
	page.awaitCount(".named .tile", 1)
	page.click(".tile")
	page.awaitText("#details", "zone=zone-1")
}
