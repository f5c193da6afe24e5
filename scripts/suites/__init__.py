"""Outside test suites, and the means to run them and to judge their results."""
