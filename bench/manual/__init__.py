"""Makes the tables and the plot of docs/performance.md from the stored figures."""
