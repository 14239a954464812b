# A job whose tests have tpoold as their backend. Its steps start once the image's health check passes.
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      backend:
        # Where you pushed the image.
        image: ghcr.io/${{ github.repository_owner }}/tpoold:0.3.0
        env:
          TPOOLD_THREADS: 4
          TPOOLD_ROUTE: GET /users/{id} /sleep/20ms
        ports:
          - 8080:8080
    steps:
      - run: curl --fail http://localhost:8080/users/7
