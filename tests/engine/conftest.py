from tests.models import location, server, url

__all__ = ["location", "server", "url"]
