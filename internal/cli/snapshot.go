package cli

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func newSnapshot(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot",
		Short: "Print all that scheduling reads, as a List for --snapshot",
		Long: `Snapshot prints the cluster as a Kubernetes List that holds only the fields, labels and
annotations that scheduling reads. It is JSON unless -o yaml is given.`,
		Example:           "  berth snapshot > cluster.json\n  berth --snapshot cluster.json queue -A",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p := startProgress(o.streams.Err)
			cluster, _, err := o.readCluster(cmd.Context(), p)
			if err == nil {
				cluster.Warnings = append(cluster.Warnings, o.addEvictions(cmd.Context(), cluster, metav1.NamespaceAll)...)
			}
			if p.stop(); err != nil {
				return err
			}
			warnings := newPage(o.streams.Err)
			printWarnings(warnings, cluster.Warnings)
			if err := warnings.flush(); err != nil {
				return err
			}
			if o.output == asYAML {
				return cluster.WriteYAML(o.streams.Out)
			}
			return cluster.WriteJSON(o.streams.Out)
		},
	}
}
