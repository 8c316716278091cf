from tests.gpu.bare import register_package

register_package()
