package kube

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// jsonSource lists and watches a resource, and decodes each object by itself. A
// typed client would fail the whole list on one bad Reservation template, which
// the server stores unchecked. Nor could it read a beta object as its successor.
type jsonSource struct {
	client rest.Interface
	path   string
	decode func(document []byte) runtime.Object
}

func (s jsonSource) request(options *metav1.ListOptions) *rest.Request {
	return s.client.Get().AbsPath(s.path).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(options, scheme.ParameterCodec, metav1.Unversioned)
}

func (s jsonSource) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	result := s.request(&options).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	var page struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &page); err != nil {
		return nil, err
	}
	list := &metainternalversion.List{ListMeta: page.Metadata}
	for _, item := range page.Items {
		list.Items = append(list.Items, s.decode(item))
	}
	return list, nil
}

func (s jsonSource) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	stream, err := s.request(&options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx),
		&jsonEvents{source: s, stream: stream, decoder: json.NewDecoder(stream)},
		apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// jsonEvents is a watch.Decoder.
type jsonEvents struct {
	source  jsonSource
	stream  io.Closer
	decoder *json.Decoder
}

func (e *jsonEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := e.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := &metav1.Status{}
		return event.Type, status, json.Unmarshal(event.Object, status)
	}
	return event.Type, e.source.decode(event.Object), nil
}

func (e *jsonEvents) Close() { _ = e.stream.Close() }
