package server

import (
	"fmt"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	upstream "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

type nodeBody struct {
	Node             *corev1.Node        `json:"node"`
	Pods             []claimBody         `json:"pods"`
	Allocatable      corev1.ResourceList `json:"allocatable"`
	Requested        corev1.ResourceList `json:"requested"`
	NonZeroRequested corev1.ResourceList `json:"nonZeroRequested"`
	Remaining        corev1.ResourceList `json:"remaining"`
	UsedPorts        []portBody          `json:"usedPorts"`
}

// claimBody is not the whole pod, whose environment may hold secrets.
type claimBody struct {
	Kind      model.Kind          `json:"kind"`
	Namespace string              `json:"namespace,omitempty"`
	Name      string              `json:"name"`
	UID       types.UID           `json:"uid"`
	State     claimState          `json:"state"`
	Requests  corev1.ResourceList `json:"requests"`
}

type claimState string

const (
	claimBound   claimState = "Bound"
	claimBinding claimState = "Binding"
	claimKept    claimState = "Kept"
)

type portBody struct {
	IP       string          `json:"ip,omitempty"`
	Protocol corev1.Protocol `json:"protocol"`
	Port     int32           `json:"port"`
}

func findNode(e *engine.Engine, req *http.Request) (engine.NodeView, error) {
	view, found := e.ViewNode(req.PathValue("nodeName"))
	if !found {
		return view, unknownNode(req)
	}
	return view, nil
}

func unknownNode(req *http.Request) error {
	return fmt.Errorf("cannot find node %s", req.PathValue("nodeName"))
}

func newNodeBody(view engine.NodeView) nodeBody {
	body := nodeBody{Node: view.Node.Object, Pods: []claimBody{}, UsedPorts: []portBody{}}
	requested, weight, seen := model.Resources{}, model.Resources{}, map[portBody]bool{}
	for _, claim := range view.Claims {
		body.Pods = append(body.Pods, newClaimBody(claim))
		requested.Add(claim.Held)
		requested.Add(model.Resources{corev1.ResourcePods: claim.PodSlots})
		weight.Add(model.Resources{corev1.ResourceCPU: claim.Weight.CPU, corev1.ResourceMemory: claim.Weight.Memory})
		for _, port := range upstream.GetHostPorts(claim.Pod.Object) {
			// A Reservation and its owner have the same ports.
			if used := (portBody{IP: port.HostIP, Protocol: port.Protocol, Port: port.HostPort}); !seen[used] {
				body.UsedPorts, seen[used] = append(body.UsedPorts, used), true
			}
		}
	}
	remaining := model.Resources{}
	maps.Copy(remaining, view.Node.Allocatable)
	for name, amount := range requested {
		remaining[name] -= amount
	}
	body.Allocatable, body.Remaining = view.Node.Allocatable.List(), remaining.List()
	body.Requested, body.NonZeroRequested = requested.List(), weight.List()
	return body
}

func newClaimBody(claim engine.ClaimView) claimBody {
	ref := claim.Pod.Ref
	return claimBody{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID, State: stateOf(claim), Requests: claim.Held.List()}
}

func stateOf(claim engine.ClaimView) claimState {
	switch {
	case claim.Kept:
		return claimKept
	case claim.Pod.NodeName == "":
		return claimBinding
	}
	return claimBound
}
