package model

import "fmt"

// Detailed is a [Reason] whose message has two parts.
type Detailed interface {
	// Summary says what is short, in plain words. It is a clause, with no full stop.
	Summary() string
	// Detail is the wording of kube-scheduler or Koordinator, which tools search for.
	Detail() string
}

// Summary returns a reason in plain words.
func Summary(reason Reason) string {
	if detailed, is := reason.(Detailed); is {
		return detailed.Summary()
	}
	return reason.String()
}

// Detail returns a reason without its [Summary], if it has more to say.
func Detail(reason Reason) string {
	if detailed, is := reason.(Detailed); is {
		return detailed.Detail()
	}
	return reason.String()
}

// Count prints "1 node" or "2 nodes".
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
