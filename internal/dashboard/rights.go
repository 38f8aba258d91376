package dashboard

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

// view is an edition as one reader may see it. Every route answers from one.
type view struct {
	*edition
	rights
}

// rights is what one reader may list.
type rights struct {
	// reader is empty where nobody signs in.
	reader  string
	granted sets.Set[permission]
}

// everywhere returns the permissions that together cover all that the page shows.
func everywhere() []permission {
	return []permission{{kind: model.KindPod}, {kind: model.KindNode}, {kind: model.KindReservation}, {kind: model.KindElasticQuota}, {kind: model.KindNamespaceQuota}}
}

func allRights() rights { return rights{granted: sets.New(everywhere()...)} }

// permissionFor takes a workload or a gang for the pods that it stands for.
func permissionFor(object advice.Object) permission {
	switch object.Kind {
	case model.KindNode, model.KindReservation:
		return permission{kind: object.Kind}
	case model.KindElasticQuota, model.KindNamespaceQuota:
		return permission{object.Kind, object.Namespace}
	default:
		return permission{model.KindPod, object.Namespace}
	}
}

func (r rights) may(p permission) bool {
	return r.granted.Has(p) || r.granted.Has(permission{kind: p.kind})
}

func (r rights) sees(object advice.Object) bool { return r.may(permissionFor(object)) }

func (r rights) seesNodes() bool { return r.may(permission{kind: model.KindNode}) }

// everything reports whether the reader may be shown the engine's own words, which can name any object.
func (r rights) everything() bool { return r.granted.HasAll(everywhere()...) }
