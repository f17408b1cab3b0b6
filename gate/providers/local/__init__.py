"""The `local` provider: small real models run in-process. Their libraries load on first use."""

from gate.providers.local.backend import LocalBackend

__all__ = ["LocalBackend"]
