# kubectl apply -k deploy. Set the image and the broker first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - kubernetes/worker.yaml
  - kubernetes/scaling.yaml # Needs KEDA. Without it, remove this line and `replacements`.

images:
  - name: postsieve
    newName: registry.example.com/postsieve
    newTag: 0.1.0

configMapGenerator:
  # A change renames this map, which restarts the workers.
  - name: postsieve-settings
    literals:
      # In full, since KEDA connects from its own namespace.
      - POSTSIEVE_BROKER=kafka.default.svc.cluster.local:9092
      - POSTSIEVE_GROUP=postsieve
      - POSTSIEVE_RAW_TOPIC=posts.raw
      - POSTSIEVE_POLICY=/etc/postsieve/policy.toml
      - POSTSIEVE_LOG_FORMAT=json
  # This one keeps its name, and the running workers load the changed file.
  - name: postsieve-policy
    files: [policy.toml]
    options: { disableNameSuffixHash: true }

# KEDA watches the lag of the group and topic that the workers are given.
replacements:
  - source: { name: postsieve-settings, fieldPath: data.POSTSIEVE_BROKER }
    targets:
      - select: { kind: ScaledObject }
        fieldPaths: [spec.triggers.0.metadata.bootstrapServers]
  - source: { name: postsieve-settings, fieldPath: data.POSTSIEVE_GROUP }
    targets:
      - select: { kind: ScaledObject }
        fieldPaths: [spec.triggers.0.metadata.consumerGroup]
  - source: { name: postsieve-settings, fieldPath: data.POSTSIEVE_RAW_TOPIC }
    targets:
      - select: { kind: ScaledObject }
        fieldPaths: [spec.triggers.0.metadata.topic]
