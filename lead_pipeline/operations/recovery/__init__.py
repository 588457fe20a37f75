"""Backups, and rebuilding the store from one."""
