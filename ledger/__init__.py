"""Record agents' reviews, disagreements and rework in PostgreSQL, and replay why something shipped."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that the protocol loads without SQLAlchemy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
