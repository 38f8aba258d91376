package workload

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ResourceGPU counts whole cards in the Trace workload.
const ResourceGPU corev1.ResourceName = "nvidia.com/gpu"

// The files of Alibaba's GPU trace, as published with "Beware of Fragmentation"
// (Weng and others, USENIX ATC 2023).
const (
	traceNodesFile = "openb_node_list_all_node.csv"
	tracePodsFile  = "openb_pod_list_default.csv"
)

// traceRow is a node with its capacity, or a pod with its requests.
type traceRow struct {
	name      string
	resources corev1.ResourceList
}

// readTrace adds all pods at once, with no departures. A pod that used part of
// a card asks for the whole of it.
func (g *generator) readTrace() error {
	if g.opts.TraceDir == "" {
		return errors.New("the trace workload needs the trace's folder")
	}
	nodes, err := readTraceFile(filepath.Join(g.opts.TraceDir, traceNodesFile), "sn", "gpu", g.opts.Nodes)
	if err != nil {
		return err
	}
	pods, err := readTraceFile(filepath.Join(g.opts.TraceDir, tracePodsFile), "name", "num_gpu", g.opts.Pods)
	if err != nil {
		return err
	}
	for _, row := range nodes {
		g.addNode(row.name, row.resources)
	}
	for _, row := range pods {
		template := g.template("trace", row.resources)
		if gpus, ok := row.resources[ResourceGPU]; ok {
			resourcesOf(&template.Spec).Limits[ResourceGPU] = gpus
		}
		g.addPod(row.name, template)
	}
	return nil
}

// readTraceFile returns the first limit rows, or all of them if limit is zero.
func readTraceFile(path, nameColumn, gpuColumn string, limit int) ([]traceRow, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(data), "\ufeff"))).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	header := []string{nameColumn, "cpu_milli", "memory_mib", gpuColumn}
	if len(records) == 0 || len(records[0]) < len(header) || !slices.Equal(records[0][:len(header)], header) {
		return nil, fmt.Errorf("%s: the first columns must be %s", path, strings.Join(header, ","))
	}
	records = records[1:]
	if limit > 0 {
		records = records[:min(limit, len(records))]
	}
	rows := make([]traceRow, len(records))
	for i, record := range records {
		if rows[i], err = parseTraceRow(header, record); err != nil {
			return nil, fmt.Errorf("%s: row %d: %w", path, i+1, err)
		}
	}
	return rows, nil
}

func parseTraceRow(header, record []string) (traceRow, error) {
	var amounts [3]int64
	for i := range amounts {
		amount, err := strconv.ParseUint(record[i+1], 10, 32)
		if err != nil {
			return traceRow{}, fmt.Errorf("%s: %w", header[i+1], err)
		}
		amounts[i] = int64(amount)
	}
	milliCPU, mebibytes, gpus := amounts[0], amounts[1], amounts[2]
	row := traceRow{name: record[0], resources: cpuAndMemory(milliCPU, mebibytes*mebibyte)}
	if gpus > 0 {
		row.resources[ResourceGPU] = count(gpus)
	}
	return row, nil
}
