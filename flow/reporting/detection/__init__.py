"""What is shown of an anomaly detector. Its parts of the page are in `resources/detection.html.j2`."""
