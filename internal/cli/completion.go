package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// completionTimeout is how long somebody will wait at a prompt.
const completionTimeout = 5 * time.Second

// completeNames offers the objects of one kind. Of pods and their owners it offers those that wait.
func (o *options) completeNames(kind model.Kind, prefix string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		namespace, _, err := o.namespace()
		if err != nil || o.snapshot == "-" {
			return nil, cobra.ShellCompDirectiveError
		}
		objects, err := o.peek(cmd.Context(), kind)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		names := sets.New[cobra.Completion]()
		for _, object := range objects {
			key := offeredAs(kind, object)
			if key.Kind == kind && (key.Namespace == "" || key.Namespace == namespace) && strings.HasPrefix(prefix+key.Name, typed) {
				names.Insert(document.Escape(prefix + key.Name))
			}
		}
		return sets.List(names), cobra.ShellCompDirectiveNoFileComp
	}
}

// peek returns at least the objects that name those of a kind.
func (o *options) peek(ctx context.Context, kind model.Kind) ([]replica.Object, error) {
	if o.snapshot != "" {
		cluster, err := snapshot.Read(o.snapshot, nil)
		if err != nil {
			return nil, err
		}
		return cluster.Objects, nil
	}
	client, _, err := o.connect()
	if err != nil {
		return nil, err
	}
	if advice.IsWorkload(kind) {
		kind = model.KindPod
	}
	ctx, stop := context.WithTimeout(ctx, completionTimeout)
	defer stop()
	return client.Peek(ctx, kind)
}

// offeredAs returns the key of the object or, for a kind of workload, of a pod's owner.
// It is the zero key if there is nothing to offer.
func offeredAs(kind model.Kind, object replica.Object) replica.Key {
	switch pod, isPod := object.(*corev1.Pod); {
	case isPod && pod.Spec.NodeName != "":
	case !advice.IsWorkload(kind):
		return replica.KeyOf(object)
	case isPod:
		for _, owner := range advice.OwnersOf(pod) {
			if owner.Kind == kind {
				return owner
			}
		}
	}
	return replica.Key{}
}

func (o *options) completeTarget(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	word, _, named := strings.Cut(typed, "/")
	switch {
	case len(args) == 1 && kindNamed(args[0]) != "":
		return o.completeNames(kindNamed(args[0]), "")(cmd, args, typed)
	case len(args) > 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case named:
		return o.completeNames(kindNamed(word), word+"/")(cmd, args, typed)
	}
	var kinds []cobra.Completion
	for _, kind := range explainable() {
		kinds = append(kinds, strings.ToLower(string(kind))+"/")
	}
	return kinds, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
