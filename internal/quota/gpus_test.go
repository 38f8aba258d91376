package quota

import (
	"testing"

	"github.com/berth/berth/internal/model"
)

func (c *cluster) gpuPod(quota, requests string) *model.Pod {
	pod := c.pod(quota, requests)
	pod.Devices.Requests = []model.DeviceRequest{{Kind: model.GPU}}
	return pod
}

func TestPartsOfGPUsAreFractions(t *testing.T) {
	c := newCluster(t, defaults(), "koordinator.sh/gpu=800", newQuota("q", "", "nvidia.com/gpu=1"))
	c.admitted(c.submit(c.gpuPod("q", "koordinator.sh/gpu=50")))
	c.wantUsed("q", "nvidia.com/gpu:1")
	refusal := c.refused(c.submit(c.gpuPod("q", "koordinator.sh/gpu=75")), model.WaitingForQuota,
		"used: nvidia.com/gpu:0.5, pod's request: nvidia.com/gpu:0.75, exceedDimensions: [nvidia.com/gpu]")
	c.refused(refusal, model.WaitingForQuota, "quota q would be 0.25 nvidia.com/gpu over its max of 1 nvidia.com/gpu")
	if short := refusal.Excess().Resources[0].Short(); short != 1 {
		t.Errorf("short by %d whole cards", short)
	}
}

func TestSharesOfGPUsAreWholeCards(t *testing.T) {
	c := newCluster(t, defaults(), "nvidia.com/gpu=8")
	for _, name := range []string{"a", "b", "c"} {
		c.SetQuota(newQuota(name, "", "nvidia.com/gpu=8"))
		c.SetDemand(c.gpuPod(name, "nvidia.com/gpu=8"))
	}
	c.wantRuntimes(map[string]string{"a": "nvidia.com/gpu:3", "b": "nvidia.com/gpu:3", "c": "nvidia.com/gpu:2"})
}

func TestVendorsThatAQuotaListsAreLimitedApart(t *testing.T) {
	c := newCluster(t, defaults(), "nvidia.com/gpu=8 amd.com/gpu=8",
		newQuota("both", "", "nvidia.com/gpu=0 amd.com/gpu=4"), newQuota("one", "", "nvidia.com/gpu=1"))
	c.admitted(c.submit(c.gpuPod("both", "amd.com/gpu=4")))
	c.refused(c.submit(c.gpuPod("one", "amd.com/gpu=2")), model.WaitingForQuota, "max")
}

func TestGPUMemoryIsMeasuredByTheCardsThereAre(t *testing.T) {
	const large, small = "koordinator.sh/gpu=800 koordinator.sh/gpu-memory=640Gi", "koordinator.sh/gpu=100 koordinator.sh/gpu-memory=16Gi"
	c := newCluster(t, defaults(), "", newQuota("q", "", "koordinator.sh/gpu=800"))
	c.running(c.gpuPod("q", "koordinator.sh/gpu-memory=8Gi"))
	c.wantUsed("q", "koordinator.sh/gpu:100")
	c.AddCapacity(amounts(large))
	c.wantUsed("q", "koordinator.sh/gpu:10")
	c.AddCapacity(amounts(small))
	c.wantUsed("q", "koordinator.sh/gpu:50")
	c.RemoveCapacity(amounts(small))
	c.wantUsed("q", "koordinator.sh/gpu:10")
}
