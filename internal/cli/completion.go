package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// completionTimeout is how long somebody will wait at a prompt.
const completionTimeout = 5 * time.Second

// completeNames offers the objects of one kind. Of pods it offers those that wait.
func (o *options) completeNames(kind model.Kind, prefix string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, stop := context.WithTimeout(cmd.Context(), completionTimeout)
		defer stop()
		namespace, _, err := o.namespace()
		if err != nil || o.snapshot == "-" {
			return nil, cobra.ShellCompDirectiveError
		}
		cluster, _, err := o.readCluster(ctx, &progress{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		for _, object := range cluster.Objects {
			key := replica.KeyOf(object)
			if pod, isPod := object.(*corev1.Pod); isPod && pod.Spec.NodeName != "" {
				continue
			}
			if key.Kind == kind && (key.Namespace == "" || key.Namespace == namespace) && strings.HasPrefix(prefix+key.Name, typed) {
				names = append(names, escape(prefix+key.Name))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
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
