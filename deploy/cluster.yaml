# A Ray cluster for sqlrdd. It needs the KubeRay operator, 1.5.1 or later, and what docs/cluster.md has you create.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: sqlrdd
spec:
  rayVersion: 2.61.0
  authOptions:
    mode: token # The operator makes the token, and keeps it in the Secret `sqlrdd`.
  gcsFaultToleranceOptions:
    redisAddress: sqlrdd-redis:6379
    redisPassword:
      valueFrom:
        secretKeyRef: {name: sqlrdd-redis, key: password}
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # Drivers run here, and no executors.
    template:
      spec:
        securityContext: {runAsNonRoot: true}
        containers:
          - name: ray-head
            image: sqlrdd:0.1.0
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
              - {name: client, containerPort: 10001}
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
            volumeMounts:
              - {name: settings, mountPath: /etc/sqlrdd, readOnly: true}
              - {name: jobs, mountPath: /jobs, readOnly: true}
        volumes:
          - name: settings
            secret: {secretName: sqlrdd-settings}
          - name: jobs
            configMap: {name: sqlrdd-jobs}
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 2
      maxReplicas: 16
      rayStartParams:
        object-store-memory: "3000000000" # Shuffles beyond it spill to disk.
      template:
        spec:
          securityContext: {runAsNonRoot: true}
          containers:
            - name: ray-worker
              image: sqlrdd:0.1.0
              resources:
                requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 50Gi}
                limits: {cpu: "4", memory: 16Gi}
