version: 1
server:
  drain_timeout: 10s
sources:
  lake: {url: lake, writable: true}
  app: {url: "sqlite:app.db", writable: true}
users:
  ops: {token: token-of-ops, roles: [operator]}
  ana: {token: token-of-ana, roles: [regional], claims: {region: eu}}
limits:
  query_time: 1m
roles:
  operator:
    - admin: "*"
  regional:
    - read: lake.main.sales
      where: region = claim('region')
      mask: {email: "'hidden'"}
