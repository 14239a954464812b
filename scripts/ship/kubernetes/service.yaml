apiVersion: v1
kind: Service
metadata:
  name: tpoold
spec:
  selector:
    app.kubernetes.io/name: tpoold
  ports:
    - name: http
      port: 80
      targetPort: http
    - name: echo
      port: 7007
      targetPort: echo
