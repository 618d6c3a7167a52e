# Copyright The Kubernetes Authors, under the Apache License 2.0, which is in LICENSE beside this file.
#
# Shortened from two files of github.com/kubernetes-sigs/agent-sandbox:
#   helm/crds/extensions.agents.x-k8s.io_sandboxtemplates.yaml at 02ca1b52b016413bccdf1b2c3ee4a3f8956f69e2
#   agent-sandbox-operator/bundle/manifests/extensions.agents.x-k8s.io_sandboxwarmpools.yaml at 2a590f72ad90a5e10ed3d5220e3ffb0797cd0673
# Left out are networkPolicy, the pool's status, and the schemas of Kubernetes's own PodSpec and
# PersistentVolumeClaimSpec. manifests.sh checks those two parts by creating a pod and a claim from them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sandboxtemplates.extensions.agents.x-k8s.io}
spec:
  group: extensions.agents.x-k8s.io
  names: {kind: SandboxTemplate, listKind: SandboxTemplateList, plural: sandboxtemplates, singular: sandboxtemplate}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [podTemplate]
              properties:
                envVarsInjectionPolicy: {type: string, default: Disallowed, enum: [Allowed, Overrides, Disallowed]}
                networkPolicyManagement: {type: string, default: Managed, enum: [Managed, Unmanaged]}
                podTemplate:
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      type: object
                      properties:
                        annotations: {type: object, additionalProperties: {type: string}}
                        labels: {type: object, additionalProperties: {type: string}}
                    spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                service: {type: boolean}
                volumeClaimTemplates:
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [spec]
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations: {type: object, additionalProperties: {type: string}}
                          labels: {type: object, additionalProperties: {type: string}}
                          name: {type: string}
                      spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                volumeClaimTemplatesPolicy: {type: string, default: Disallowed, enum: [Disallowed, Allowed, Overrides]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sandboxwarmpools.extensions.agents.x-k8s.io}
spec:
  group: extensions.agents.x-k8s.io
  names: {kind: SandboxWarmPool, listKind: SandboxWarmPoolList, plural: sandboxwarmpools, singular: sandboxwarmpool}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [replicas, sandboxTemplateRef]
              properties:
                replicas: {type: integer, format: int32, minimum: 0}
                sandboxTemplateRef: {type: object, required: [name], properties: {name: {type: string}}}
                updateStrategy:
                  type: object
                  properties:
                    type: {type: string, default: OnReplenish, enum: [Recreate, OnReplenish]}
