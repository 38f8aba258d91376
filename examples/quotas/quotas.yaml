# Research may use 12 cores, of which each of its teams is guaranteed 4.
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: research
  labels:
    quota.scheduling.koordinator.sh/is-parent: "true"
spec:
  min: {cpu: "8"}
  max: {cpu: "12"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: vision
  labels:
    quota.scheduling.koordinator.sh/parent: research
spec:
  min: {cpu: "4"}
  max: {cpu: "10"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: speech
  labels:
    quota.scheduling.koordinator.sh/parent: research
spec:
  min: {cpu: "4"}
  max: {cpu: "10"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: shop
spec:
  min: {cpu: "2"}
  max: {cpu: "8"}
