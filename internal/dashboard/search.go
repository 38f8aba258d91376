package dashboard

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/advice"
)

// termsOf returns what finds a job, in lower case, with each term between two line breaks.
func termsOf(members []*member) string {
	terms := sets.New[string]()
	for _, m := range members {
		for _, name := range advice.NamesOf(m.pod) {
			kind, _, _ := strings.Cut(string(name.Kind), ".")
			terms.Insert(kind+"/"+name.Name, name.Namespace+"/"+name.Name)
		}
		for kind, name := range map[string]string{"namespace": m.pod.Namespace, "quota": m.quota, "node": m.node, "scheduler": m.pod.Profile} {
			if name != "" {
				terms.Insert(kind + "/" + name)
			}
		}
		if m.foreign {
			terms.Insert("scheduler/other")
		}
	}
	return "\n" + strings.ToLower(strings.Join(terms.UnsortedList(), "\n")) + "\n"
}

// find keeps the jobs that have every word of a search. A word such as job/train means that very
// name if some job has it. Any other word may be part of a name, or of the reason.
func find(jobs []*job, search string) []*job {
	for word := range strings.FieldsSeq(strings.ToLower(search)) {
		kind, name, qualified := strings.Cut(word, "/")
		kind, _ = advice.ParseKind(kind)
		spellings := []string{word}
		if qualified {
			spellings = append(spellings, kind+"/"+name)
		}
		has := func(j *job, border string) bool {
			return slices.ContainsFunc(spellings, func(term string) bool { return strings.Contains(j.terms(), border+term+border) })
		}
		exact := qualified && slices.ContainsFunc(jobs, func(j *job) bool { return has(j, "\n") })
		jobs = slices.DeleteFunc(jobs, func(j *job) bool {
			if exact {
				return !has(j, "\n")
			}
			return !has(j, "") && (j.Obstacle == nil || !strings.Contains(strings.ToLower(j.Obstacle.Summary), word))
		})
	}
	return jobs
}
