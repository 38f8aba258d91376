package kube

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// Holder is what the holderIdentity of a scheduler's Lease says of its holder.
type Holder struct {
	// Host is the name of the pod, or that of its node if it uses the host's network.
	Host string
	// Namespace is the pod's. It is empty if the holder does not say, as koord-scheduler does not.
	Namespace string
}

// notInAPod is no namespace's name.
const notInAPod = "-"

// NewIdentity returns a holderIdentity that no other process has. It begins as kube-scheduler's does.
func (h Holder) NewIdentity() string {
	return h.Host + "_" + string(uuid.NewUUID()) + "_" + cmp.Or(h.Namespace, notInAPod)
}

// ParseHolder reads a holderIdentity.
func ParseHolder(identity string) Holder {
	host, rest, _ := strings.Cut(identity, "_")
	_, namespace, _ := strings.Cut(rest, "_")
	return Holder{Host: host, Namespace: namespace}
}
