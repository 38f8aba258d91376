package cli

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/clientcmd"
)

// options is the flags that all commands share.
type options struct {
	streams    Streams
	rules      *clientcmd.ClientConfigLoadingRules
	overrides  clientcmd.ConfigOverrides
	kubeconfig clientcmd.ClientConfig

	snapshot        string
	config          string
	findConfig      bool
	leaseNamespaces []string
	allNamespaces   bool
	output          format
}

func newOptions(streams Streams, root *cobra.Command) *options {
	o := &options{streams: streams, rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	o.rules.MigrationRules = nil // They would write to the home folder.
	o.kubeconfig = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(o.rules, &o.overrides)

	flags := root.PersistentFlags()
	flags.StringVar(&o.snapshot, "snapshot", "", "Read the cluster from a file or folder, or - for standard input.")
	flags.StringVar(&o.config, "config", "", "The scheduler's configuration file, for when no running scheduler's is found.")
	flags.BoolVar(&o.findConfig, "find-config", true, "Use the running scheduler's configuration if it can be found.")
	flags.StringSliceVar(&o.leaseNamespaces, "lease-namespace", nil,
		"The namespace of the scheduler's Lease, if it is neither kube-system nor koordinator-system.")
	flags.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "List the jobs of all namespaces.")
	flags.VarP(&o.output, "output", "o", "Print json or yaml.")
	flags.StringVar(&o.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path of the kubeconfig.")

	kubectl := clientcmd.RecommendedConfigOverrideFlags("")
	kubectl.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&o.overrides, flags, kubectl)
	for _, rare := range []string{
		clientcmd.FlagUsername, clientcmd.FlagPassword, clientcmd.FlagCertFile, clientcmd.FlagKeyFile, clientcmd.FlagCAFile,
		clientcmd.FlagInsecure, clientcmd.FlagTLSServerName, clientcmd.FlagProxyURL, clientcmd.FlagDisableCompression,
		clientcmd.FlagImpersonateUID, clientcmd.FlagImpersonateGroup, clientcmd.FlagClusterName, clientcmd.FlagAuthInfoName,
	} {
		utilruntime.Must(flags.MarkHidden(rare))
	}

	utilruntime.Must(errors.Join(
		root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{string(asJSON), string(asYAML)}, cobra.ShellCompDirectiveNoFileComp)),
		root.RegisterFlagCompletionFunc(clientcmd.FlagContext, o.completeContexts),
		root.RegisterFlagCompletionFunc(clientcmd.FlagNamespace, o.completeNames("Namespace", "")),
	))
	return o
}

// namespace also says whether it was given on the command line. A snapshot has
// nothing to do with the kubeconfig's.
func (o *options) namespace() (name string, given bool, err error) {
	if name = o.overrides.Context.Namespace; name != "" || o.snapshot != "" {
		return cmp.Or(name, metav1.NamespaceDefault), name != "", nil
	}
	name, _, err = o.kubeconfig.Namespace()
	return name, false, explainKubeconfig(err)
}

// quotaNamespace is empty, for all, unless -n is given: quotas of all namespaces share the cluster.
func (o *options) quotaNamespace() string {
	if o.allNamespaces {
		return ""
	}
	return o.overrides.Context.Namespace
}

func explainKubeconfig(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster to read: set KUBECONFIG, or give --kubeconfig or --snapshot")
	}
	return err
}

func (o *options) completeContexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	file, err := o.kubeconfig.RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(file.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
