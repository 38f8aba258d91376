package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	componentconfig "k8s.io/component-base/config"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

const probeTimeout = 10 * time.Second

// newRESTConfig finds the API server and credentials, without using them.
func newRESTConfig(client componentconfig.ClientConnectionConfiguration, master string) (*rest.Config, error) {
	restConfig, err := loadCredentials(client.Kubeconfig, master)
	if err != nil {
		return nil, err
	}
	restConfig.UserAgent = commandName
	restConfig.QPS = client.QPS
	restConfig.Burst = int(client.Burst)
	restConfig.ContentType = client.ContentType
	restConfig.AcceptContentTypes = client.AcceptContentTypes
	restConfig.DisableCompression = true // It costs both sides more CPU than it saves.
	return restConfig, nil
}

func loadCredentials(kubeconfig, master string) (*rest.Config, error) {
	if kubeconfig == "" && master == "" {
		restConfig, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("no cluster to connect to: pass --kubeconfig, or run in a pod with a service account")
		}
		if err != nil {
			return nil, fmt.Errorf("no --kubeconfig, and the pod's service account cannot be read: %w", err)
		}
		return restConfig, nil
	}
	if kubeconfig == "" {
		return clientcmd.BuildConfigFromFlags(master, "")
	}

	// The usual deferred loader would swap an empty file for the pod's own
	// cluster without a word.
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	overrides := &clientcmd.ConfigOverrides{ClusterInfo: clientcmdapi.Cluster{Server: master}}
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(*loaded, "", overrides, rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("kubeconfig %s: its current context names no server", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	return restConfig, nil
}

// awaitServer returns once the API server lets Berth read nodes, or ctx ends.
// Refusals are retried too: tokens rotate, and roles may be installed later.
func awaitServer(ctx context.Context, restConfig *rest.Config, clk clock.Clock) error {
	client, err := corev1client.NewForConfig(restConfig)
	if err != nil {
		return fmt.Errorf("creating a client for %s: %w", restConfig.Host, err)
	}
	logger := klog.FromContext(ctx).WithValues("server", restConfig.Host)
	backoff := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.1, Cap: 15 * time.Second, Steps: math.MaxInt}
	for {
		err := client.RESTClient().Get().Resource("nodes").Param("limit", "1").
			Timeout(probeTimeout).MaxRetries(0).Do(ctx).Error()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			logger.Info("Connected to the API server")
			return nil
		}
		delay := backoff.Step()
		logger.Error(err, diagnose(err), "retryIn", delay.Round(time.Millisecond))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-clk.After(delay):
		}
	}
}

func diagnose(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsUnauthorized(err):
		return "The API server rejects the credentials"
	case apierrors.IsForbidden(err):
		return "The credentials lack the permissions of a scheduler"
	case untrusted:
		return "The API server's certificate is not trusted"
	case answered:
		return "The API server answers with an error"
	}
	return "The API server is unreachable"
}
