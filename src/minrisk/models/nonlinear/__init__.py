"""Trees, kernels and splines, for classes and for numbers."""
