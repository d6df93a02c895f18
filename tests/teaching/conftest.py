from tests.search.indexes import backbone_loaded_once, build, indexed  # noqa: F401
