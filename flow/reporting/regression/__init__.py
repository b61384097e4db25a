"""What is shown of a regressor. Its parts of the page are in `resources/regression.html.j2`."""
