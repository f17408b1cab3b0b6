"""Git: the tree at a commit, merge bases, pushing baselines."""
