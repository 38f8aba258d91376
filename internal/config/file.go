package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	goyaml "go.yaml.in/yaml/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"
)

const (
	fileKind = "KubeSchedulerConfiguration"
	// maxFileMiB is what a ConfigMap can hold.
	maxFileMiB  = 1
	maxFileSize = maxFileMiB << 20
)

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("configuration file: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("configuration file: %w", err)
	}
	return data, nil
}

// decodeFile decodes everything but the plugins' args, which stay raw. It also
// names the fields that only an old version had.
func decodeFile(data []byte) (file *configv1.KubeSchedulerConfiguration, dropped []string, err error) {
	given, err := decodeAsGiven(data)
	if err != nil {
		return nil, nil, err
	}
	dropped, errs := given.upgrade()
	return &given.KubeSchedulerConfiguration, dropped, join(errs)
}

// decodeAsGiven leaves a file at its own version.
func decodeAsGiven(data []byte) (*anyVersion, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", maxFileMiB)
	}
	document, err := onlyDocument(data)
	if err != nil {
		return nil, err
	}
	if errs := checkType(nil, document, typeRequired, fileKind); len(errs) > 0 {
		return nil, join(errs)
	}
	var given anyVersion
	if errs := decodeStrict(nil, document, &given); len(errs) > 0 {
		return nil, join(errs)
	}
	return &given, nil
}

// onlyDocument returns, as JSON, the one document of a YAML stream that is not
// empty. The parser gets the whole stream, so that its line numbers are right.
func onlyDocument(data []byte) ([]byte, error) {
	decoder := goyaml.NewDecoder(bytes.NewReader(data))
	decoder.SetStrict(true)
	var documents []any
	for {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if document != nil {
			documents = append(documents, document)
		}
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("holds %d documents, but must hold one %s", len(documents), fileKind)
	}
	text, err := goyaml.Marshal(documents[0])
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}
