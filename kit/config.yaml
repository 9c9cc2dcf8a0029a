# Every key is optional. The others are in herdlane's docs/configuration.md.

# Where lanes start and land.
base: {{ base }}

# Run in each new worktree.
setup:{% for command in setup %}
  - {{ command }}{% else %} []{% endfor %}

# The merged result must pass these before the base moves.
gate:{% for command in gate %}
  - {{ command }}{% else %} []{% endfor %}
