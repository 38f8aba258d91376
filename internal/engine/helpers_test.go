package engine_test

import (
	"fmt"

	. "github.com/berth/berth/internal/engine/enginetest"
)

func copiesOf(count int, template PodBuilder) (pods []Object) {
	for i := range count {
		pod := template.DeepCopy()
		pod.Name = fmt.Sprintf("%s-%d", template.Name, i)
		pods = append(pods, pod)
	}
	return pods
}
