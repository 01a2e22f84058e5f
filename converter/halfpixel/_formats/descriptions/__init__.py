"""Call descriptions: a framework's calls, listed in its own words as a dict or a JSON file."""
