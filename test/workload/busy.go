package workload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"
)

const (
	fillersPerNode   = 4
	fillerPriorities = 5
	urgentPriority   = 1000
)

// addPreemption fills the cpu of every node with pods of low priority. Each urgent
// pod needs the room of one or two of them.
func (g *generator) addPreemption() {
	classes := make([]*schedulingv1.PriorityClass, fillerPriorities)
	for i := range classes {
		classes[i] = g.addPriorityClass(fmt.Sprint("batch-", i), int32(i))
	}
	for _, node := range g.Nodes {
		filler := g.template("filler", cpuAndMemory(node.Status.Allocatable.Cpu().MilliValue()/fillersPerNode, gibibyte))
		for range fillersPerNode {
			setPriority(&filler.Spec, classes[g.random.IntN(len(classes))])
			g.addRunningPod(filler, node)
		}
	}

	urgent, templates := g.addPriorityClass("urgent", urgentPriority), g.shapes(shapeCount)
	for _, template := range templates {
		requests := resourcesOf(&template.Spec).Requests
		requests[corev1.ResourceCPU] = millicores(7000 + 2*requests.Cpu().MilliValue())
		setPriority(&template.Spec, urgent)
	}
	g.opts.Pods = divideUp(g.opts.Pods, 10)
	g.addPods(templates)
}

// addStream deals the running pods to the nodes in turn.
func (g *generator) addStream() {
	templates := g.shapes(shapeCount)
	for i := range 5 * g.opts.Pods {
		g.addRunningPod(templates[g.random.IntN(len(templates))], g.Nodes[i%len(g.Nodes)])
	}
	g.opts.Pods = divideUp(g.opts.Pods, 5)
	g.addPods(templates)
}

// addRunningPod gives it no grace period, since there is no kubelet to end it.
func (g *generator) addRunningPod(template *corev1.PodTemplateSpec, node *corev1.Node) {
	pod := g.pod(fmt.Sprintf("running-%06d", len(g.Running)), template)
	pod.Spec.NodeName, pod.Spec.TerminationGracePeriodSeconds = node.Name, ptr.To[int64](0)
	g.Running = append(g.Running, pod)
}

func (g *generator) addPriorityClass(name string, value int32) *schedulingv1.PriorityClass {
	class := &schedulingv1.PriorityClass{ObjectMeta: g.meta("", name), Value: value}
	g.PriorityClasses = append(g.PriorityClasses, class)
	return class
}

func setPriority(spec *corev1.PodSpec, class *schedulingv1.PriorityClass) {
	spec.PriorityClassName, spec.Priority = class.Name, &class.Value
}
