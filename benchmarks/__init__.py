"""Peers and workloads. The package never imports these."""
