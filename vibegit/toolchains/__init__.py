"""All that is known about languages, test runners and package managers. `registry` lists them."""
