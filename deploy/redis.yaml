# Where the head keeps the cluster's state. This is one replica: in production, use a highly available Redis.
apiVersion: v1
kind: Service
metadata:
  name: sqlrdd-redis
spec:
  selector: {app: sqlrdd-redis}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sqlrdd-redis
spec:
  serviceName: sqlrdd-redis
  replicas: 1
  selector:
    matchLabels: {app: sqlrdd-redis}
  template:
    metadata:
      labels: {app: sqlrdd-redis}
    spec:
      containers:
        - name: redis
          image: redis:7.4
          args: [--requirepass, $(REDIS_PASSWORD), --appendonly, "yes"]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: sqlrdd-redis, key: password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
