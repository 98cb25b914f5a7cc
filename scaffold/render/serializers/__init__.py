"""The `--json` format: one function per result type, with explicit keys.

The keys are public (docs/json.md) and pinned in tests/contracts. Result types are imported only
for type checking, so that importing a serializer loads no operation.
"""
