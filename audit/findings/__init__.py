"""Views and their probes, findings, the verdict and the release gate."""
