"""Runs sources in their own frameworks."""
