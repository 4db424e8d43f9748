"""Bytes from disks, archives and object stores."""
