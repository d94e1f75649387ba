"""Cameras, turntables and their stand-ins."""
