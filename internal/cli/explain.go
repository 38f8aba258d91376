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
	var patience time.Duration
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
					return s.Explain(ctx, target, patience)
				},
			})
			return err
		},
	}
	cmd.Flags().DurationVar(&patience, "search-time", 30*time.Second, "How long to look for changes that would let it run.")
	return cmd
}

func explainable() []model.Kind {
	return append([]model.Kind{
		model.KindPod, model.KindPodGroup, model.KindCompositePodGroup, model.KindReservation,
		model.KindJob, advice.KindDeployment, advice.KindStatefulSet,
	}, proposal.OperatorKinds()...)
}

// kindNamed takes what kubectl takes and prints, such as po, jobs and job.batch.
func kindNamed(word string) model.Kind {
	word, group, _ := strings.Cut(strings.ToLower(word), ".")
	for _, kind := range model.PodGroupKinds() {
		if strings.ToLower(string(kind)) == strings.TrimSuffix(word, "s")+"."+group {
			return kind
		}
	}
	for _, kind := range explainable() {
		if strings.TrimSuffix(word, "s") == strings.ToLower(string(kind)) {
			return kind
		}
	}
	return map[string]model.Kind{
		"po": model.KindPod, "pg": model.KindPodGroup, "pgs": model.KindPodGroup, "gang": model.KindPodGroup,
		"deploy": advice.KindDeployment, "sts": advice.KindStatefulSet, "lws": model.KindLeaderWorkerSet,
	}[word]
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
