package cli

import (
	"strings"

	"github.com/berth/berth/internal/advice"
)

func printProblems(p *page, problems []advice.Problem) {
	for _, problem := range problems {
		severity := styled(yellow, "Warning:  ")
		if problem.Blocking {
			severity = styled(red, "Blocking: ")
		}
		var objects []string
		for _, object := range problem.Objects {
			objects = append(objects, object.String())
		}
		p.line(itemIndent, severity, plain(some(objects)))
		p.linef(itemIndent+len(severity.text), "%s", strings.TrimPrefix(problem.Field+": "+problem.Message, ": "))
	}
}

func printMislabelled(p *page, problems []advice.Problem) {
	if len(problems) > 0 {
		p.heading("Running outside the quota that they name; their replacements will wait")
		printProblems(p, problems)
	}
}

func printBroken(p *page, gangs []advice.BrokenGang) {
	const few = 10
	for _, gang := range gangs[:min(len(gangs), few)] {
		p.line(0, styled(red, sentence(gang.String())))
	}
	if len(gangs) > few {
		p.linef(0, "So are %d more.", len(gangs)-few)
	}
}
