"""From text to ids. Exports carry these files, so they import nothing else of ours."""
