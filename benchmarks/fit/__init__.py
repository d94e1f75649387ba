"""Fits `nextview/turntable/fitted.json`, on objects that no held-out figure is measured on."""
