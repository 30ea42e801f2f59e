"""Find things in images from one example, with region covariance descriptors.

`__init__.pyi` lists the public names. They are loaded on first use, so importing is immediate.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
