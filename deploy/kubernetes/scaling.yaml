apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: postsieve
spec:
  scaleTargetRef: { name: postsieve }
  minReplicaCount: 1
  # A worker beyond the number of partitions would be idle.
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Lag is near zero whenever the workers keep up, so shed them slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: set-by-kustomization
        consumerGroup: set-by-kustomization
        topic: set-by-kustomization
        # Records for each worker: some seconds of the `default` model's work.
        lagThreshold: "50000"
        offsetResetPolicy: earliest
