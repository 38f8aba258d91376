package dashboard_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
)

func FuzzQuery(f *testing.F) {
	for _, seed := range []string{"q=pod/large+waiting&offset=1&limit=5", "kind=Pod&namespace=default&name=large", "name=a&offset=9223372036854775807", "q=%ff;%"} {
		f.Add(seed)
	}
	b := newBoard(f, heldCluster()...)
	f.Fuzz(func(t *testing.T, query string) {
		for _, route := range []string{"overview", "jobs", "job", "node", "timeline"} {
			request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/api/"+route, nil), httptest.NewRecorder()
			request.URL.RawQuery = query
			b.ServeHTTP(response, request)
			if code := response.Code; code >= http.StatusInternalServerError || code == http.StatusOK && !json.Valid(response.Body.Bytes()) {
				t.Errorf("%s answers %d: %s", route, code, response.Body)
			}
		}
	})
}
