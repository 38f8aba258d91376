package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

func newExplain(o *options) *cobra.Command {
	var searchTime time.Duration
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME",
		Short: "Say why a job waits, and the smallest changes that would let it run",
		Long: `Explain says what stands in a job's way, and the smallest changes that would let it run.
Each change is proven by a trial in the scheduler's engine.

It also tells how a job has ended, and who has evicted its pods.
KIND is pod, podgroup, compositepodgroup, reservation, job, deployment, statefulset, jobset,
leaderworkerset, pytorchjob, mpijob, raycluster or rayjob. A name alone is a pod's. Where two APIs
have a PodGroup of one name, add the API group, as in podgroup.scheduling.volcano.sh/NAME.`,
		Example:           "  berth explain pod/web-0\n  berth explain job/train -n ml -o json",
		ValidArgsFunction: o.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := o.target(args)
			if err != nil {
				return err
			}
			_, err = answer(cmd.Context(), o, question[advice.Explanation]{
				kind: "Explanation", print: printExplanation,
				ask: func(ctx context.Context, s *session) (*advice.Explanation, error) {
					if target.Kind != model.KindReservation {
						s.basis.Warnings = append(s.basis.Warnings, o.addEvictions(ctx, s.cluster, target.Namespace)...)
					}
					return s.Explain(ctx, target, searchTime)
				},
			})
			return err
		},
	}
	cmd.Flags().DurationVar(&searchTime, "search-time", 30*time.Second, "How long to look for changes that would let it run.")
	return cmd
}

func explainable() []model.Kind {
	return append([]model.Kind{
		model.KindPod, model.KindPodGroup, model.KindCompositePodGroup, model.KindReservation,
		model.KindJob, advice.KindDeployment, advice.KindStatefulSet,
	}, proposal.OperatorKinds()...)
}

// kindNamed is empty unless the word names a kind that can be explained.
func kindNamed(word string) model.Kind {
	name, group := advice.ParseKind(word)
	for _, kind := range model.PodGroupKinds() {
		if strings.EqualFold(string(kind), name+"."+group) {
			return kind
		}
	}
	for _, kind := range explainable() {
		if strings.EqualFold(string(kind), name) {
			return kind
		}
	}
	return ""
}

func (o *options) target(args []string) (target advice.Object, err error) {
	if id := model.GangID(strings.Join(args, "/")); id.API().Kind() != model.KindPodGroup {
		// It is as messages print it.
		return replica.KeyFor(id.Object()), nil
	}
	words := strings.Split(strings.Join(args, "/"), "/")
	if len(words) == 1 {
		words = []string{"pod", words[0]}
	}
	switch target.Kind, target.Name = kindNamed(words[0]), words[1]; {
	case len(words) > 2 || target.Name == "":
		return target, errors.New("name one object, as in: berth explain pod/NAME -n NAMESPACE")
	case target.Kind == "":
		return target, fmt.Errorf("cannot explain a %q: give a pod, podgroup, reservation, job, deployment, statefulset, or an operator's job such as a jobset", words[0])
	case target.Kind != model.KindReservation:
		target.Namespace, _, err = o.namespace()
	}
	return target, err
}
