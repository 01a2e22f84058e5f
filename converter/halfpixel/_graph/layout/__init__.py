"""Removes the Transposes that wrapping channels-first ops leaves behind."""

from halfpixel._graph.layout.regions import minimize_transposes

__all__ = ["minimize_transposes"]
