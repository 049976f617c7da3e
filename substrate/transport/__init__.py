"""Reaching and starting the service. Hooks and thin clients run it, so it is light."""
