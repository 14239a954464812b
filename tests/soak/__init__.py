"""Every protocol, impatient clients, live changes, reloads and killed workers, all at once.

Two servers with two workers each take turns at *rounds* of 1.5 seconds (subject.py). In a round:

- Eight clients use HTTP/1 and HTTP/2, plain and over TLS, gRPC, WebSocket, server-sent events,
  push, uploads, files, a module's own protocol, TCP and UDP echo, stubs, paced streams and `pass`.
  They check every reply, overload the pool, and leave in the middle of requests and replies.
- /control changes the pool, its deadlines and the routes (upsets.py), and /__admin adds, replaces,
  removes and resets stubs (stubs.py).
- The *restless* server is also reloaded, or has a worker killed, or both. The *steady* one is not.

After each round the accounts of it must agree (audit.py), and what the server holds at rest is
measured (gauge.py).
"""
