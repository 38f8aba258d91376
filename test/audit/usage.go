package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// usageRecords holds for quotas whose max of cpu has never been higher.
func (c *Cluster) usageRecords() error {
	used := c.quotaUse()
	for _, quota := range c.Quotas {
		var record struct {
			Since, At time.Time
			Resources struct {
				CPU struct{ Using, Hours float64 }
			}
		}
		if err := json.Unmarshal([]byte(cmp.Or(quota.Annotations[keys.AnnotationQuotaUsage], "{}")), &record); err != nil {
			return fmt.Errorf("the record of quota %s: %w", quota.Name, err)
		}
		cpu := record.Resources.CPU
		if stated, actual := int64(math.Round(cpu.Using*1000)), used[quota.Name][corev1.ResourceCPU]; stated != actual {
			return fmt.Errorf("quota %s records that it uses %dm of cpu, and uses %dm", quota.Name, stated, actual)
		}
		const rounding = 1e-9
		if limit, limited := quota.Spec.Max[corev1.ResourceCPU]; limited && cpu.Hours > limit.AsApproximateFloat64()*record.At.Sub(record.Since).Hours()+rounding {
			return fmt.Errorf("quota %s records %v core-hours from %v to %v, more than its max allows", quota.Name, cpu.Hours, record.Since, record.At)
		}
	}
	return nil
}
