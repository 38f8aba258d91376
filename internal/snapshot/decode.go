package snapshot

import (
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// decoded is a document as the scheduler would read it.
type decoded struct {
	kinds.Decoded
	// unknown is the fields that the kind does not have.
	unknown []error
	err     error
}

// decodeStored forgives a custom resource the fields that do not fit, as the scheduler does.
func decodeStored(d document.Document, kind *kinds.Kind) (result decoded) {
	version := d.GroupVersionKind().Version
	result.Object, result.unknown, result.err = kind.Decode(d.JSON, version)
	if result.err != nil && kind.Has(kinds.Custom) {
		if parts := kind.DecodeParts(d.JSON, version); len(parts.Unread) > 0 && parts.GetName() != "" {
			return decoded{Decoded: parts}
		}
	}
	return result
}

func (s *Snapshot) add(d kinds.Decoded) {
	s.Objects = append(s.Objects, d.Object)
	if len(d.Unread) > 0 {
		s.noteUnread(replica.KeyOf(d.Object), d.Unread)
	}
}

func (s *Snapshot) noteUnread(key replica.Key, faults model.Faults) {
	if s.Unread == nil {
		s.Unread = map[replica.Key]model.Faults{}
	}
	s.Unread[key] = faults
}
