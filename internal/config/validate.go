package config

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/leaderelection"
	componentconfig "k8s.io/component-base/config"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
)

// validate adds to upstream's validation what kube-scheduler finds out only
// once it runs.
func validate(c *schedulerconfig.KubeSchedulerConfiguration) error {
	var errs []error
	if upstream := validation.ValidateKubeSchedulerConfiguration(c); upstream != nil {
		errs = upstream.Errors()
	}
	for i, profile := range c.Profiles {
		path := profilePath(i)
		if profile.SchedulerName != "" {
			errs = append(errs, join(checkName(path.Child("schedulerName"), profile.SchedulerName, apivalidation.NameIsDNSSubdomain)))
		}
		for j, entry := range profile.PluginConfig {
			if args, ok := entry.Args.(*schedulerconfig.NodeResourcesFitArgs); ok {
				errs = append(errs, validation.ValidateNodeResourcesFitArgs(path.Child("pluginConfig").Index(j).Child("args"), args))
			}
		}
	}
	errs = append(errs,
		join(validateElection(field.NewPath("leaderElection"), c.LeaderElection)),
		join(validateClient(field.NewPath("clientConnection"), c.ClientConnection)),
		join(validateExtenders(field.NewPath("extenders"), c.Extenders)))
	return errors.Join(errs...)
}

func validateElection(path *field.Path, c componentconfig.LeaderElectionConfiguration) field.ErrorList {
	if !c.LeaderElect {
		return nil
	}
	errs := checkName(path.Child("resourceName"), c.ResourceName, apivalidation.NameIsDNSSubdomain)
	errs = append(errs, checkName(path.Child("resourceNamespace"), c.ResourceNamespace, apivalidation.ValidateNamespaceName)...)
	// A Lease counts whole seconds, and one of zero is free for anyone to take.
	if c.LeaseDuration.Duration < time.Second {
		errs = append(errs, field.Invalid(path.Child("leaseDuration"), c.LeaseDuration, "must be at least 1s"))
	}
	if c.RenewDeadline.Duration <= time.Duration(leaderelection.JitterFactor*float64(c.RetryPeriod.Duration)) {
		errs = append(errs, field.Invalid(path.Child("renewDeadline"), c.RenewDeadline,
			fmt.Sprintf("must be more than %v times retryPeriod", leaderelection.JitterFactor)))
	}
	return errs
}

func validateClient(path *field.Path, c componentconfig.ClientConnectionConfiguration) field.ErrorList {
	return checkOneOf(path.Child("contentType"), c.ContentType, "application/vnd.kubernetes.protobuf", "application/json")
}

func validateExtenders(path *field.Path, extenders []schedulerconfig.Extender) field.ErrorList {
	var errs field.ErrorList
	for i, extender := range extenders {
		// An extender without verbs only declares resources, and is never called.
		if extender.FilterVerb+extender.PrioritizeVerb+extender.BindVerb+extender.PreemptVerb == "" {
			continue
		}
		address, err := url.Parse(extender.URLPrefix)
		if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
			errs = append(errs, field.Invalid(path.Index(i).Child("urlPrefix"), extender.URLPrefix, "must be an http or https URL"))
		}
	}
	return errs
}
