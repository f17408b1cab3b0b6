"""What a check, a run and a search come to, as numbers and facts."""
