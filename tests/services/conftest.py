from tests.promotion.conftest import make_dataset, register, registry, train

__all__ = ["make_dataset", "register", "registry", "train"]
