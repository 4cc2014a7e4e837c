"""From mypy 1.19 on, a module with errors is cached, and so are its errors."""
from zoo.core import Tensor

def wrong() -> Tensor: return 1
