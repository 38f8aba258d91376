apiVersion: v2
name: berth
description: A Kubernetes scheduler for gangs, reservations, elastic quotas and load-aware placement
type: application
version: 0.1.0
appVersion: 0.1.0
home: https://github.com/berth/berth
