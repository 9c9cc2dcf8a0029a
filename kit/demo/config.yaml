merge: auto
gate: [test -s db/orders/table.txt]
agent:
  command: [sh, work.sh]
