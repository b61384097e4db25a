"""Makes the tables and the plots of docs/performance.md from the stored figures."""
