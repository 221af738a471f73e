# Runs job.sql, from the ConfigMap `sqlrdd-jobs`, on the cluster of cluster.yaml.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sqlrdd-job
spec:
  clusterSelector:
    ray.io/cluster: sqlrdd
  entrypoint: sqlrdd --master ray --properties-file /etc/sqlrdd/sqlrdd.conf -f /jobs/job.sql
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true}
      containers:
        - name: submitter
          image: sqlrdd:0.1.0
          env:
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: sqlrdd, key: auth_token}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
