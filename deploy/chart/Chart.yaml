apiVersion: v2
name: windlass
description: Rolling maintenance on Kubernetes that never takes a database below its budget
type: application
version: 0.1.0
appVersion: 0.1.0
annotations:
  licenses: Apache-2.0
