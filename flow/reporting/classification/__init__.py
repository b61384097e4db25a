"""What is shown of a classifier. Its parts of the page are in `resources/classification.html.j2`."""
