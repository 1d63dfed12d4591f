#!/bin/sh
# Fails if it is given any family, as one that has no test package.
for family in "$@"; do
  echo "ops/$family has no tests: call family_test in tests/ops/$family/BUILD (docs/testing.md)."
done
[ $# -eq 0 ]
