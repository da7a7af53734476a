repo:
  namespace: perfwrap
  api: v2.0
