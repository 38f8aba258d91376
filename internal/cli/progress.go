package cli

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/document"
)

// progressInterval is also how long work goes on before it is mentioned.
const progressInterval = 400 * time.Millisecond

// progress keeps one line of a terminal up to date. Its zero value shows nothing.
type progress struct {
	text    atomic.Pointer[string]
	ended   chan struct{}
	drawing sync.WaitGroup
}

func startProgress(w io.Writer) *progress {
	p := &progress{ended: make(chan struct{})}
	if isTerminal(w) {
		p.drawing.Go(func() { p.draw(w) })
	}
	return p
}

func (p *progress) draw(w io.Writer) {
	const clearLine = "\r\x1b[K"
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if text := p.text.Load(); text != nil {
				_, _ = fmt.Fprintf(w, "%s%.70s…", clearLine, *text)
			}
		case <-p.ended:
			_, _ = io.WriteString(w, clearLine)
			return
		}
	}
}

// setf may be called from any goroutine.
func (p *progress) setf(format string, args ...any) {
	p.text.Store(new(document.Escape(fmt.Sprintf(format, args...))))
}

func (p *progress) stop() {
	close(p.ended)
	p.drawing.Wait()
}
